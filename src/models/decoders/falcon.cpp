#include "layers/model.h"

namespace lamina::models {

// Falcon 7B, 40B and 180B
void falcon(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const Value h = b.layer_norm(x, "attn_norm");
    const auto [q, k, v] = b.qkv(b.has("attn_norm_2") ? b.layer_norm(x, "attn_norm_2") : h);
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + b.feed_forward(h, exact_gelu);
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

}  // namespace lamina::models
