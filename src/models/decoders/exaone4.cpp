#include "layers/model.h"

namespace lamina::models {

// In a model with a window, global layers have no encoding of position. The 32B model has one even if no key says so.
// EXAONE 4
void exaone4(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  const std::vector<Block> blocks = m.blocks();
  const size_t window = m.count("attention.sliding_window", blocks.size() == 64 ? 4096 : 0);
  Value x = m.embed();
  for (const Block& b : blocks) {
    auto [q, k, v] = b.qkv(x);
    q = b.rms_norm(q, "attn_q_norm");
    k = b.rms_norm(k, "attn_k_norm");
    const bool turns = window == 0 || b.is_local({.every = 4});
    const Value seen = turns ? attend(rope(q), rope(k), v, {.reach = b.window(window)}) : attend(q, k, v);
    x = x + b.rms_norm(b.linear(seen, "attn_output"), "post_attention_norm");
    x = x + b.rms_norm(b.swiglu(x), "post_ffw_norm");
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
