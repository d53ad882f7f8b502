#include "layers/model.h"

namespace lamina::models {

// No key says so, but the 13B models, with their 40 blocks, have ALiBi in place of RoPE.
// Baichuan
void baichuan(Model& m) {
  const bool has_alibi = m.count("block_count") == 40;
  const Rope rope = m.rope(Pairs::adjacent);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    const Value seen = has_alibi ? attend(q, k, v, {.slopes = alibi(q.heads())}) : attend(rope(q), rope(k), v);
    x = x + b.linear(seen, "attn_output");
    x = x + b.swiglu(b.rms_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
