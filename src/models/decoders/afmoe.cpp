#include <cmath>

#include "layers/model.h"

namespace lamina::models {

// Arcee Trinity
void afmoe(Model& m) {
  const Rope rope = m.is_set("rope.freq_base_swa") ? m.local_rope(Pairs::halves) : m.rope(Pairs::halves);
  Value x = m.embed();
  x = x * std::sqrt(static_cast<float>(x.width()));
  for (const Block& b : m.blocks()) {
    const Value h = b.rms_norm(x, "attn_norm");
    auto [q, k, v] = b.qkv(h);
    q = b.rms_norm(q, "attn_q_norm");
    k = b.rms_norm(k, "attn_k_norm");
    const Value seen = b.is_local({.every = 4}) ? attend(rope(q), rope(k), v, {.reach = b.window()}) : attend(q, k, v);
    const Value gate = sigmoid(b.linear(h, "attn_gate", seen.width()));
    x = x + b.rms_norm(b.linear(seen * gate, "attn_output"), "post_attention_norm");
    x = x + b.rms_norm(dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {Routing::Scores::sigmoid}), "post_ffw_norm");
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
