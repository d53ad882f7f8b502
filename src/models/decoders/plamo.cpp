#include "layers/model.h"

namespace lamina::models {

// PLaMo-13B
void plamo(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const Value h = b.rms_norm(x, "attn_norm");
    const auto [q, k, v] = b.qkv(h);
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + b.swiglu(h);
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
