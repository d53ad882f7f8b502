#include "layers/model.h"

namespace lamina::models {

// DBRX
void dbrx(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  const float limit = m.positive("attention.clamp_kqv");
  const auto clipped = [&](Value heads) { return clamp(heads, -limit, limit); };
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.layer_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(clipped(q)), rope(clipped(k)), clipped(v)), "attn_output");
    x = x + dense_or_routed(b, b.layer_norm(x, "attn_output_norm"), {.renormalize = true});
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

}  // namespace lamina::models
