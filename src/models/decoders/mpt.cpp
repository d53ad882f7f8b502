#include "layers/model.h"

namespace lamina::models {

// MPT, SEA-LION
void mpt(Model& m) {
  Value x = m.embed();
  if (m.has("position_embd")) x = x + m.learned_positions();
  for (const Block& b : m.blocks()) {
    auto [q, k, v] = b.qkv(b.layer_norm(x, "attn_norm"));
    if (b.has("attn_q_norm")) {  // over all heads at once
      q = b.layer_norm(q.split(1), "attn_q_norm").split(q.heads());
      k = b.layer_norm(k.split(1), "attn_k_norm").split(k.heads());
    }
    x = x + b.linear(attend(q, k, v, {.slopes = b.stated_slopes()}), "attn_output");
    Value inner = exact_gelu(b.linear(b.layer_norm(x, "ffn_norm"), "ffn_up", b.feed_forward_width()));
    if (b.has("ffn.act.scales")) inner = inner / b.vector("ffn.act.scales", inner.width());  // left by AWQ
    x = b.finish(x + b.linear(inner, "ffn_down"));
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

}  // namespace lamina::models
