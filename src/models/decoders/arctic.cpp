#include "layers/model.h"

namespace lamina::models {

// The experts work beside a whole dense block, on its input.
// Snowflake Arctic
void arctic(Model& m) {
  const Rope rope = m.rope(Pairs::adjacent);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const Value input = b.rms_norm(x, "ffn_norm_exps");
    const Route chosen = route(b, input, {.renormalize = true});
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    const Value h = b.rms_norm(x, "ffn_norm");
    x = x + b.linear(silu(b.linear(h, "ffn_gate")) * b.linear(h, "ffn_up"), "ffn_down");
    x = b.finish(x + chosen.mix(gated_experts(b, input, chosen, silu)));
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
