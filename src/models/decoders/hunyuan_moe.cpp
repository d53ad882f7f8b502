#include "layers/model.h"

namespace lamina::models {

// Hunyuan-A13B
void hunyuan_moe(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    q = b.rms_norm(rope(q), "attn_q_norm");
    k = b.rms_norm(rope(k), "attn_k_norm");
    x = x + b.linear(attend(q, k, v), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {.renormalize = true});
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
