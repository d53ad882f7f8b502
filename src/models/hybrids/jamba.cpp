#include "layers/mamba.h"
#include "layers/model.h"

namespace lamina::models {

// The Mamba blocks carry position, so attention needs no encoding of it.
// Jamba
void jamba(Model& m) {
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const Value h = b.rms_norm(x, "attn_norm");
    if (b.key_heads() == 0) {
      x = x + mamba_mixer(b, h);
    } else {
      const auto [q, k, v] = b.qkv(h);
      x = x + b.linear(attend(q, k, v), "attn_output");
    }
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
