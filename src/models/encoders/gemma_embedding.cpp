#include <cmath>

#include "layers/model.h"

namespace lamina::models {

// EmbeddingGemma
void gemma_embedding(Model& m) {
  const Rope global_rope = m.rope(Pairs::halves);
  const Rope local_rope = m.local_rope(Pairs::halves);
  Value x = m.embed() * std::sqrt(static_cast<float>(m.width()));
  for (const Block& b : m.blocks()) {
    const bool local = b.slides({.every = 6});
    const Rope& rope = local ? local_rope : global_rope;
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    const Reach reach = local ? Reach::both_ways(b.count("attention.sliding_window") / 2) : Reach::both_ways();
    const Value seen =
        attend(rope(b.rms_norm(q, "attn_q_norm")), rope(b.rms_norm(k, "attn_k_norm")), v, {.reach = reach});
    x = x + b.rms_norm(b.linear(seen, "attn_output"), "post_attention_norm");
    x = b.finish(x + b.rms_norm(b.gated(b.rms_norm(x, "ffn_norm"), gelu), "post_ffw_norm"));
  }
  m.skip("output");
  m.embeddings(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
