// Gemma 3n keeps several residual streams (AltUp), here the heads of one value. A block works on the first, and the
// others follow by prediction and correction.
#include <array>
#include <cmath>

#include "layers/block_inputs.h"
#include "layers/model.h"
#include "layers/shared_attention.h"

namespace lamina::models {
namespace {

constexpr float kRootHalf = 0.70710678F;

float root(size_t size) { return std::sqrt(static_cast<float>(size)); }
Value first(Value streams) { return slice(streams, 0, streams.head_size()); }
Value others(Value streams) {
  return slice(streams, streams.head_size(), streams.width() - streams.head_size()).split(streams.heads() - 1);
}
Value side_by_side(Value one, Value rest) { return join(std::array{one, rest}).split(1 + rest.heads()); }

// `x`, then the projections of `from`, each as large as `x`.
Value with_projections(const Model& m, Value x, Value from, std::string_view name, size_t streams) {
  const Value y = m.linear_per_head(from, name, streams - 1, x.width());
  return side_by_side(x, y * repeat(sqrt(mean(x * x)), y.heads(), x.width()) / sqrt(clamp(mean(y * y), 1e-5F)));
}

Value altup_coefficients(const Block& b, Value x, std::string_view name, size_t streams, size_t count) {
  const Value scaled = b.rms_norm(x, "altup_router_norm") * (1 / static_cast<float>(x.width()));
  return b.linear(tanh(b.linear(scaled, "altup_router", streams)), name, count);
}

Value laurel(const Block& b, Value x) {
  const size_t rank = b.tensor("laurel_l", {x.width(), Scope::kAny}).rows();
  return x + b.rms_norm(b.linear(b.linear(x, "laurel_l", rank), "laurel_r"), "laurel_post_norm");
}

// A sparse block's gate keeps only what lies some standard deviations above its mean. The variance is over n - 1, as in
// llama.cpp; over n, as published, the threshold is lower by at most 0.006% at the real widths, 8192 and more.
Value sparse_feed_forward(const Block& b, Value x) {
  const float deviations = b.number("activation_sparsity_scale", b.index() < 10 ? 1.6448534F : -INFINITY);
  Value gate = b.linear(x, "ffn_gate", b.feed_forward_width());
  if (deviations != -INFINITY) {
    const Value centered = gate - mean(gate);
    const Value deviation = sqrt(sum_heads(centered * centered)) * (1 / root(gate.width() - 1));
    gate = relu(centered + repeat(deviation * -deviations, gate.width()));
  }
  return b.linear(gelu(gate) * b.linear(x, "ffn_up", gate.width()), "ffn_down");
}

}  // namespace

// Gemma 3n
void gemma3n(Model& m) {
  m.reads_text_only();
  const std::vector<Block> blocks = m.blocks();
  const size_t streams = m.count("altup.num_inputs", 4);
  const size_t sharing = m.count("attention.shared_kv_layers", std::max<size_t>(blocks.size(), 20) - 20);
  if (streams < 2) m.refuse("altup.num_inputs", "the model needs at least two streams");
  if (m.count("altup.active_idx", 0) != 0) m.refuse("altup.active_idx", "only the first stream can be the active one");
  SharedAttention global(m.rope(Pairs::halves), m.key_size());
  SharedAttention local(m.local_rope(Pairs::halves), m.key_size());

  const Value embedded = m.embed() * root(m.width());
  const BlockInputs inputs(m, embedded, blocks.size(), m.count("embedding_length_per_layer_input", 256));
  Value all = with_projections(m, embedded, embedded, "altup_proj", streams);
  for (const Block& b : blocks) {
    all = all + mix(all, altup_coefficients(b, first(all), "altup_predict_coef", streams, streams * streams));
    const Value predicted = first(all);

    const bool shares = b.index() + sharing >= blocks.size();
    const bool slides = b.slides({.every = 5});
    const Value h = b.rms_norm(predicted, "attn_norm");
    SharedAttention& kind = slides ? local : global;
    if (!shares) kind.keep(b, h, slides ? b.window() : Reach::all());
    const Value seen = kind.attend(b, h);
    Value x = (predicted + b.rms_norm(b.linear(seen, "attn_output"), "post_attention_norm") + laurel(b, h)) * kRootHalf;
    x = x + b.rms_norm(sparse_feed_forward(b, b.rms_norm(x, "ffn_norm")), "post_ffw_norm");
    all = all + mix(x - predicted, altup_coefficients(b, x, "altup_correct_coef", streams, streams) + 1);

    const Value extra = inputs.gated_by(b, first(all) * b.vector("altup_correct_scale", x.width()));
    all = b.finish(side_by_side(first(all), others(all) + repeat(extra, streams - 1, extra.width())));
  }
  all = with_projections(m, first(all), others(all), "altup_unembd_proj", streams);
  const Value x = mix(all, constant(m.graph(), std::vector<float>(streams, 1 / static_cast<float>(streams))));
  m.output(soft_cap(m.logits(m.rms_norm(x, "output_norm")), m.number("final_logit_softcapping", 30)));
}

}  // namespace lamina::models
