#include "layers/model.h"

namespace lamina::models {

// GPT-NeoX, Pythia, Dolly, RedPajama
void gptneox(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  const bool parallel = m.flag("use_parallel_residual", true);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.layer_norm(x, "attn_norm"));
    const Value attended = x + b.linear(attend(rope(q), rope(k), v), "attn_output");
    x = attended + b.feed_forward(b.layer_norm(parallel ? x : attended, "ffn_norm"), exact_gelu);
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

}  // namespace lamina::models
