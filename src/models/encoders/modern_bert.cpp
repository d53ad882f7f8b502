#include "layers/model.h"

namespace lamina::models {

// ModernBERT, Granite Embedding R2
void modern_bert(Model& m) {
  const Rope global_rope = m.rope(Pairs::halves);
  const Rope local_rope = m.local_rope(Pairs::halves);
  const size_t window = m.count("attention.sliding_window", 0);
  const size_t period = m.count("attention.sliding_window_pattern", 3);
  Value x = m.layer_norm(m.embed(), "token_embd_norm");
  for (const Block& b : m.blocks()) {
    const bool local = window != 0 && (period == 0 || b.index() % period != 0);
    const Rope& rope = local ? local_rope : global_rope;
    const auto [q, k, v] = b.qkv(b.has("attn_norm") ? b.layer_norm(x, "attn_norm") : x);
    const Reach reach = local ? Reach::both_ways(window / 2) : Reach::both_ways();
    x = x + b.linear(attend(rope(q), rope(k), v, {.reach = reach}), "attn_output");
    x = b.finish(x + b.gated(b.layer_norm(x, "ffn_norm"), b.activation(exact_gelu)));
  }
  m.embeddings(m.layer_norm(x, "output_norm"));
}

}  // namespace lamina::models
