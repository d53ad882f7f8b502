#include "layers/model.h"

namespace lamina::models {

// Laguna XS.2, Laguna M.1
void laguna(Model& m) {
  const Rope global_rope = m.rope(Pairs::halves);
  const Rope local_rope(m.graph(), local_angles(m, m.positive("rope.freq_base", 1e4)), Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const bool local = b.slides({.every = 4, .global_first = true});
    const Rope& rope = local ? local_rope : global_rope;
    const Value h = b.rms_norm(x, "attn_norm");
    auto [q, k, v] = b.qkv(h);
    q = rope(b.rms_norm(q, "attn_q_norm"));
    k = rope(b.rms_norm(k, "attn_k_norm"));
    const Value seen = attend(q, k, v, {.reach = local ? b.window() : Reach::all()});
    // A gate for each head, or for each column.
    const size_t gates = b.tensor("attn_gate", {h.width(), Scope::kAny}).rows() == q.heads() ? q.heads() : seen.width();
    x = x + b.linear(seen * repeat(softplus(b.linear(h, "attn_gate", gates)), seen.width() / gates), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {Routing::Scores::sigmoid});
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
