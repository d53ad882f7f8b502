#include "layers/model.h"

namespace lamina::models {

// Maincoder
void maincoder(Model& m) {
  const Rope rope = m.rope(Pairs::adjacent);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    q = b.rms_norm(rope(q), "attn_q_norm");
    k = b.rms_norm(rope(k), "attn_k_norm");
    x = x + b.linear(attend(q, k, v), "attn_output");
    x = x + b.swiglu(b.rms_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
