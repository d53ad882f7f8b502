#include "layers/model.h"

namespace lamina::models {

// OLMo 1
void olmo(Model& m) {
  const Rope rope = m.rope(Pairs::adjacent);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.layer_norm(x));
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + b.swiglu(b.layer_norm(x));
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x));
}

// OLMo 2 and 3
void olmo2(Model& m) {
  const Rope global_rope = m.rope(Pairs::halves);
  const Rope local_rope(m.graph(), local_angles(m, m.positive("rope.freq_base", 1e4)), Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const bool local = b.slides({.every = 4});
    const Rope& rope = local ? local_rope : global_rope;
    auto [q, k, v] = b.qkv(x);
    q = rope(b.rms_norm(q.split(1), "attn_q_norm").split(q.heads()));  // over all heads at once
    k = rope(b.rms_norm(k.split(1), "attn_k_norm").split(k.heads()));
    const Value seen = attend(q, k, v, {.reach = local ? b.window() : Reach::all()});
    x = x + b.rms_norm(b.linear(seen, "attn_output"), "post_attention_norm");
    x = x + b.rms_norm(b.swiglu(x), "post_ffw_norm");
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
