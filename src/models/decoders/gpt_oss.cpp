#include "layers/model.h"

namespace lamina::models {

// gpt-oss
void gpt_oss(Model& m) {
  const Rope global_rope = m.rope(Pairs::halves);
  const Rope local_rope = m.is_set("rope.freq_base_swa") ? m.local_rope(Pairs::halves) : global_rope;
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const bool local = b.slides({.every = 2});
    const Rope& rope = local ? local_rope : global_rope;
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    const Attention how{.reach = local ? b.window() : Reach::all(), .sinks = b.numbers("attn_sinks", b.heads())};
    x = x + b.linear(attend(rope(q), rope(k), v, how), "attn_output");
    const Value h = b.rms_norm(x, "post_attention_norm");
    const Route chosen = route(b, h, {.renormalize = true});
    x = b.finish(x + chosen.mix(gated_experts(b, h, chosen, shifted_swiglu)));
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
