#include "layers/model.h"

namespace lamina::models {

// GLM-4.5, GLM-4.6, GLM-4.7
void glm4moe(Model& m) {
  m.reads_text_only();
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    if (b.has("attn_q_norm")) q = b.rms_norm(q, "attn_q_norm");
    if (b.has("attn_k_norm")) k = b.rms_norm(k, "attn_k_norm");
    x = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "post_attention_norm"), {Routing::Scores::sigmoid});
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
