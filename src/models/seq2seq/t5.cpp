#include <cmath>

#include "layers/buckets.h"
#include "layers/model.h"

namespace lamina::models {
namespace {

Value t5_cross_attention(const Block& b, Value x, Value source) {
  const Value q = b.linear(x, "cross_attn_q", b.heads() * b.key_size()).split(b.heads());
  const Value k = b.linear(source, "cross_attn_k", b.key_heads() * b.key_size()).split(b.key_heads());
  const Value v = b.linear(source, "cross_attn_v", b.key_heads() * b.value_size()).split(b.key_heads());
  b.skip("cross_attn_rel_b");
  return b.linear(attend(q, k, v, {.reach = Reach::source(), .scale = 1}), "cross_attn_o");
}

// The encoder, or with its result as `source` the decoder. A block without biases of its own has the first block's.
Value t5_stack(Model& m, const std::vector<Block>& blocks, std::optional<Value> source = {}) {
  Value x = m.embed();
  for (const Block& b : blocks) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    const Attention how{.reach = source ? Reach::all() : Reach::both_ways(),
                        .scale = 1,
                        .biases = bucket_biases(b.has("attn_rel_b") ? b : blocks[0], "attn_rel_b", !source)};
    x = x + b.linear(attend(q, k, v, how), "attn_o");
    if (source) x = x + t5_cross_attention(b, b.rms_norm(x, "cross_attn_norm"), *source);
    const Value h = b.rms_norm(x, "ffn_norm");
    x = x + (b.has("ffn_gate") ? b.gated(h, gelu) : b.feed_forward(h, relu));
    if (source) x = b.finish(x);
  }
  return m.rms_norm(x, source ? "dec.output_norm" : "enc.output_norm");
}

}  // namespace

// T5's encoder alone: Sentence-T5, GTR
void t5encoder(Model& m) {
  m.skip("output");
  m.embeddings(t5_stack(m, m.blocks("enc.blk.", "block_count")));
}

// T5, Flan-T5, mT5, MADLAD-400
void t5(Model& m) {
  const Value source = t5_stack(m, m.blocks("enc.blk.", "block_count"));
  const Value x = t5_stack(
      m, m.blocks("dec.blk.", m.is_set("decoder_block_count") ? "decoder_block_count" : "block_count"), source);
  m.logits(m.has("output") ? x : x * (1 / std::sqrt(static_cast<float>(m.width()))));
  m.purpose().first_token = static_cast<Token>(m.count("decoder_start_token_id", 0));
}

}  // namespace lamina::models
