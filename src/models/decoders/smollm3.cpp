#include "layers/model.h"

namespace lamina::models {

// SmolLM3
void smollm3(Model& m) {
  const Rope rope = m.rope(Pairs::adjacent);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    const bool turns = (b.index() + 1) % 4 != 0;
    x = x + b.linear(turns ? attend(rope(q), rope(k), v) : attend(q, k, v), "attn_output");
    x = x + b.swiglu(b.rms_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
