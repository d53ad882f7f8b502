#include <functional>

#include "layers/model.h"

namespace lamina::models {
namespace {

// The original transformer's order: each norm follows its residual sum.
template <typename Position, typename FeedForward>
void post_norm_encoder(Model& m, Value x, Position position, FeedForward feed_forward) {
  x = m.layer_norm(m.add_segments(x), "token_embd_norm");
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(x);
    const Value seen = attend(position(q), position(k), v, {.reach = Reach::both_ways()});
    x = b.layer_norm(x + b.linear(seen, "attn_output"), "attn_output_norm");
    x = b.finish(b.layer_norm(x + feed_forward(b, x), "layer_output_norm"));
  }
  m.embeddings(x);
}

Value bert_feed_forward(const Block& b, Value x) {
  if (!b.has("ffn_gate_inp")) return b.feed_forward(x, b.activation(exact_gelu));
  const Route chosen = route(b, x);
  return chosen.mix(plain_experts(b, x, chosen, exact_gelu));
}

}  // namespace

// BERT, DistilBERT, RoBERTa, XLM-R, MiniLM, E5, BGE
void bert(Model& m) {
  const Value x = m.embed();
  post_norm_encoder(m, x + m.learned_positions(), std::identity(), bert_feed_forward);
}

// Jina Embeddings v3
void jina_bert_v3(Model& m) { post_norm_encoder(m, m.embed(), m.rope(Pairs::halves), bert_feed_forward); }

// Nomic Embed v1
void nomic_bert(Model& m) { post_norm_encoder(m, m.embed(), m.rope(Pairs::halves), std::mem_fn(&Block::swiglu)); }

// Nomic Embed v2
void nomic_bert_moe(Model& m) { jina_bert_v3(m); }

}  // namespace lamina::models
