#include "layers/model.h"

namespace lamina::models {

// GPT-2
void gpt2(Model& m) {
  Value x = m.embed();
  x = x + m.learned_positions();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.layer_norm(x, "attn_norm"));
    x = x + b.linear(attend(q, k, v), "attn_output");
    x = x + b.feed_forward(b.layer_norm(x, "ffn_norm"), gelu);
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

// StarCoder
void starcoder(Model& m) { gpt2(m); }

}  // namespace lamina::models
