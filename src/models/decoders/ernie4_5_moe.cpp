#include "layers/model.h"

namespace lamina::models {

// ERNIE 4.5 MoE
void ernie4_5_moe(Model& m) {
  const Rope rope = m.rope(Pairs::adjacent);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {.renormalize = true});
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
