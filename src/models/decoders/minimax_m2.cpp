#include "layers/model.h"

namespace lamina::models {

// MiniMax M2
void minimax_m2(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    q = rope(b.rms_norm(q.split(1), "attn_q_norm").split(q.heads()));  // across all heads
    k = rope(b.rms_norm(k.split(1), "attn_k_norm").split(k.heads()));
    x = x + b.linear(attend(q, k, v), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {.scores = Routing::Scores::sigmoid, .renormalize = true});
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
