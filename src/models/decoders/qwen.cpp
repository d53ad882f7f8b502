#include "layers/model.h"

namespace lamina::models {

// feed_forward_length counts the gate's rows as well.
// Qwen 1
void qwen(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + b.linear(b.gated_units(b.rms_norm(x, "ffn_norm"), silu, b.feed_forward_width() / 2), "ffn_down");
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
