#include "layers/model.h"

namespace lamina::models {

// A Llama after architecture search: a block's attention may be one product or nothing, and it may lack a feed-forward.
// DeciLM, Llama Nemotron
void deci(Model& m) {
  const Rope rope = m.rope(Pairs::adjacent);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    if (b.heads() != 0) {
      Value h = b.rms_norm(x, "attn_norm");
      if (b.key_heads() != 0) {
        const auto [q, k, v] = b.qkv(h);
        h = attend(rope(q), rope(k), v);
      }
      x = x + b.linear(h, "attn_output");
    }
    if (b.feed_forward_width() != 0) x = x + b.swiglu(b.rms_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
