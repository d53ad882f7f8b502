#include "layers/model.h"

namespace lamina::models {

// Phi-1, Phi-1.5, Phi-2
void phi2(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const Value h = b.layer_norm(x, "attn_norm");
    const auto [q, k, v] = b.layer_norm_if_any(b.qkv(h));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + b.feed_forward(h, gelu);
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

}  // namespace lamina::models
