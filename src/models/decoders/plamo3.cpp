#include "layers/model.h"

namespace lamina::models {

// PLaMo-3
void plamo3(Model& m) {
  const Rope global_rope = m.rope(Pairs::halves);
  const Rope local_rope = m.local_rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const bool local = b.slides({.every = 8});
    const Rope& rope = local ? local_rope : global_rope;
    auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    q = rope(b.rms_norm(q, "attn_q_norm"));
    k = rope(b.rms_norm(k, "attn_k_norm"));
    const Value seen = attend(q, k, v, {.reach = local ? b.window() : Reach::all()});
    x = x + b.rms_norm(b.linear(seen, "attn_output"), "post_attention_norm");
    x = x + b.rms_norm(b.swiglu(b.rms_norm(x, "ffn_norm")), "post_ffw_norm");
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
