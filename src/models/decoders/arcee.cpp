#include "layers/model.h"

namespace lamina::models {

// Arcee AFM
void arcee(Model& m) {
  const Rope rope = m.rope(Pairs::adjacent);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + b.feed_forward(b.rms_norm(x, "ffn_norm"), squared_relu);
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
