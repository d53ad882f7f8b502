#include "layers/model.h"

namespace lamina::models {

// Refact
void refact(Model& m) {
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.linear(attend(q, k, v, {.slopes = alibi(q.heads())}), "attn_output");
    x = x + b.swiglu(b.rms_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
