#include "layers/model.h"

namespace lamina::models {

// The file's norm weights already hold the 1 that the published model adds to them.
// Nemotron-4, Minitron
void nemotron(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.layer_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + b.feed_forward(b.layer_norm(x, "ffn_norm"), squared_relu);
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

// Jais 2
void jais2(Model& m) { nemotron(m); }

}  // namespace lamina::models
