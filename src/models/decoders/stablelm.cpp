#include "layers/model.h"

namespace lamina::models {

// A block without an ffn_norm runs its halves side by side. Files may set use_parallel_residual either way.
// StableLM, Stable Code
void stablelm(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const Value h = b.layer_norm(x, "attn_norm");
    const auto [q, k, v] = b.layer_norm_if_any(b.qkv(h));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + b.swiglu(b.has("ffn_norm") ? b.layer_norm(x, "ffn_norm") : h);
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

// Orion
void orion(Model& m) { stablelm(m); }

}  // namespace lamina::models
