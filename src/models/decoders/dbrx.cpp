#include "layers/model.h"

namespace lamina::models {

// DBRX
void dbrx(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.layer_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + dense_or_routed(b, b.layer_norm(x, "attn_output_norm"), {.renormalize = true});
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

}  // namespace lamina::models
