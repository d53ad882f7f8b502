#include <cmath>

#include "layers/block_inputs.h"
#include "layers/model.h"
#include "layers/shared_attention.h"

namespace lamina::models {
namespace {

// The router reads the stream itself, through a norm whose weight is stored as the router's scale.
Value gemma4_experts(const Block& b, Value x) {
  const Value normalized = b.rms_norm(x, "ffn_gate_inp.scale") * (1 / std::sqrt(static_cast<float>(x.width())));
  const Tensor& router = b.tensor("ffn_gate_inp", {x.width(), b.count("expert_count")});
  const Route chosen =
      route_by(b, normalized.apply(op::Linear{router, router.name}, router.rows()), {.renormalize = true});
  return b.rms_norm(chosen.mix(gated_experts(b, b.rms_norm(x, "pre_ffw_norm_2"), chosen, gelu)), "post_ffw_norm_2");
}

}  // namespace

// Gemma 4
void gemma4(Model& m) {
  m.reads_text_only();
  const std::vector<Block> blocks = m.blocks();
  SharedAttention global(m.rope(Pairs::halves), m.key_size());
  SharedAttention local(m.local_rope(Pairs::halves), m.count("attention.key_length_swa"));
  Value x = m.embed();
  x = x * std::sqrt(static_cast<float>(x.width()));
  std::optional<BlockInputs> inputs;
  if (const size_t size = m.count("embedding_length_per_layer_input", 0); size != 0)
    inputs.emplace(m, x, blocks.size(), size);
  for (const Block& b : blocks) {
    const bool shares = b.index() + m.count("attention.shared_kv_layers", 0) >= blocks.size();
    const bool slides = b.is_local({.every = 6});
    const Value h = b.rms_norm(x, "attn_norm");
    SharedAttention& kind = slides ? local : global;
    if (!shares) kind.keep(b, h, slides ? b.window() : Reach::all());
    x = x + b.rms_norm(b.linear(kind.attend(b, h), "attn_output"), "post_attention_norm");

    Value change = b.gated(b.rms_norm(x, "ffn_norm"), gelu);
    if (b.has("ffn_gate_inp")) change = b.rms_norm(change, "post_ffw_norm_1") + gemma4_experts(b, x);
    x = x + b.rms_norm(change, "post_ffw_norm");
    if (inputs) x = x + inputs->gated_by(b, x);
    x = b.finish(b.has("layer_output_scale") ? x * b.numbers("layer_output_scale", 1)[0] : x);
  }
  m.output(soft_cap(m.logits(m.rms_norm(x, "output_norm")), m.number("final_logit_softcapping", 0)));
}

}  // namespace lamina::models
