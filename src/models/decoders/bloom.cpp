#include "layers/model.h"

namespace lamina::models {

// BLOOM, BLOOMZ
void bloom(Model& m) {
  Value x = m.layer_norm(m.embed(), "token_embd_norm");
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.layer_norm(x, "attn_norm"));
    x = x + b.linear(attend(q, k, v, {.slopes = b.stated_slopes()}), "attn_output");
    x = x + b.feed_forward(b.layer_norm(x, "ffn_norm"), gelu);
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

}  // namespace lamina::models
