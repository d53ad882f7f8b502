#include "layers/model.h"

namespace lamina::models {

// Jina Embeddings v2, Jina Reranker v1
void jina_bert_v2(Model& m) {
  Value x = m.layer_norm(m.add_segments(m.embed()), "token_embd_norm");
  for (const Block& b : m.blocks()) {
    auto [q, k, v] = b.qkv(x);
    if (b.has("attn_q_norm")) {
      q = b.layer_norm(q.split(1), "attn_q_norm").split(q.heads());
      k = b.layer_norm(k.split(1), "attn_k_norm").split(k.heads());
    }
    const Value seen = attend(q, k, v, {.reach = Reach::both_ways(), .slopes = alibi(q.heads())});
    const Value attended = b.layer_norm(x + b.linear(seen, "attn_output"), "attn_output_norm");
    x = b.has("attn_norm_2") ? b.layer_norm(x + attended, "attn_norm_2") : attended;
    x = b.finish(b.layer_norm(x + b.gated(x, exact_gelu), "layer_output_norm"));
  }
  m.embeddings(x);
}

}  // namespace lamina::models
