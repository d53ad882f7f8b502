#include "layers/model.h"

namespace lamina::models {

// LLaDA-MoE
void llada_moe(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    const Value seen = attend(rope(b.rms_norm(q, "attn_q_norm")), rope(b.rms_norm(k, "attn_k_norm")), v);
    x = x + b.linear(seen, "attn_output");
    x = b.finish(x + dense_or_routed(b, b.rms_norm(x, "ffn_norm")));
  }
  m.logits(m.rms_norm(x, "output_norm"));
  m.fills_masks({.shifted = false});
}

}  // namespace lamina::models
