#include "layers/model.h"

namespace lamina::models {

// Mellum 2
void mellum(Model& m) {
  const Rope global_rope = m.rope(Pairs::halves);
  const Rope local_rope(m.graph(), local_angles(m, m.positive("rope.freq_base", 1e4)), Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const bool local = b.slides({.every = 4});
    const Rope& rope = local ? local_rope : global_rope;
    auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    q = rope(b.rms_norm(q, "attn_q_norm"));
    k = rope(b.rms_norm(k, "attn_k_norm"));
    x = x + b.linear(attend(q, k, v, {.reach = local ? b.window() : Reach::all()}), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {.renormalize = true});
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
