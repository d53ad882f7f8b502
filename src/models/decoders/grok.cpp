#include <cmath>

#include "layers/model.h"

namespace lamina::models {
namespace {

// The published router caps its logits and leaves the chosen weights as they are. Files from before the cap had a key
// run as they always have in llama.cpp, uncapped and renormalized.
Value grok_feed_forward(const Block& b, Value x) {
  const Value logits = soft_cap(router_logits(b, x), b.number("router_logit_softcapping", 0));
  const Route chosen = route_by(b, logits, {.renormalize = !b.is_set("router_logit_softcapping")});
  const Value routed = chosen.mix(gated_experts(b, x, chosen, gelu));
  return b.has("ffn_up") ? (routed + b.gated(x, gelu)) * std::sqrt(0.5F) : routed;
}

// Grok 2's own settings name the RoPE type "original", which scales nothing. The converter records it as YaRN, along
// with the unused extrapolation factor.
Rope grok_rope(const Model& m) {
  if (!m.is_set("rope.scaling.yarn_ext_factor")) return m.rope(Pairs::halves);
  return {m.graph(), plain_angles(m, m.positive("rope.freq_base", 1e4)), Pairs::halves};
}

}  // namespace

// Grok-1, Grok 2
void grok(Model& m) {
  const Rope rope = grok_rope(m);
  const Attention how{.scale = m.positive("attention.output_scale", 1 / std::sqrt(128.0F)),
                      .cap = m.number("attn_logit_softcapping", 30),
                      .sharpens_after = m.count("attention.temperature_length", 0)};
  if (how.sharpens_after == 1) m.refuse("attention.temperature_length", "it is the base of a logarithm, so not 1");
  Value x = m.embed() * m.positive("embedding_scale", std::sqrt(6144.0F));
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.rms_norm(b.linear(attend(rope(q), rope(k), v, how), "attn_output"), "attn_output_norm");
    const Value change = grok_feed_forward(b, b.rms_norm(x, "ffn_norm"));
    x = b.finish(x + b.rms_norm(change, b.has("layer_output_norm") ? "layer_output_norm" : "post_ffw_norm"));
  }
  const Value logits = m.logits(m.rms_norm(x, "output_norm")) * m.positive("logit_scale", 1 / std::sqrt(3.0F));
  m.output(soft_cap(logits, m.number("final_logit_softcapping", 0)));
}

}  // namespace lamina::models
