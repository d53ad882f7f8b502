#include "layers/model.h"

namespace lamina::models {

// K-EXAONE
void exaone_moe(Model& m) {
  const Rope rope = m.is_set("rope.freq_base_swa") ? m.local_rope(Pairs::halves) : m.rope(Pairs::halves);
  const bool windowed = m.count("attention.sliding_window", 0) != 0;
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    q = b.rms_norm(q, "attn_q_norm");
    k = b.rms_norm(k, "attn_k_norm");
    const bool turns = !windowed || b.is_local({.every = 4});
    x = x + b.linear(turns ? attend(rope(q), rope(k), v, {.reach = b.window()}) : attend(q, k, v), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {Routing::Scores::sigmoid});
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
