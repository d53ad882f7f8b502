#include "layers/mamba.h"
#include "layers/model.h"

namespace lamina::models {

// The paper's many multipliers are already in the file's weights.
// Falcon-H1
void falcon_h1(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const Value normed = b.rms_norm(x, "attn_norm");
    const auto [q, k, v] = b.qkv(normed);
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + mamba2_mixer(b, normed);
    x = x + b.swiglu(b.rms_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
