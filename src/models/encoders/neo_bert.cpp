#include "layers/model.h"

namespace lamina::models {
namespace {

Value pre_norm_encoder(Model& m, Pairs pairs) {
  const Rope rope = m.rope(pairs);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v, {.reach = Reach::both_ways()}), "attn_output");
    x = b.finish(x + b.swiglu(b.rms_norm(x, "ffn_norm")));
  }
  return x;
}

}  // namespace

// NeoBERT
void neo_bert(Model& m) { m.embeddings(m.rms_norm(pre_norm_encoder(m, Pairs::adjacent), "enc.output_norm")); }

// EuroBERT, Jina Embeddings v5 Nano
void eurobert(Model& m) { m.embeddings(m.rms_norm(pre_norm_encoder(m, Pairs::halves), "output_norm")); }

// Llama Embed Nemotron
void llama_embed(Model& m) {
  m.skip("output");
  m.embeddings(m.rms_norm(pre_norm_encoder(m, Pairs::adjacent), "output_norm"));
}

}  // namespace lamina::models
