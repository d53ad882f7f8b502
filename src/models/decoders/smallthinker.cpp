#include "layers/model.h"

namespace lamina::models {

// The router reads the block's input, so that experts could be fetched during attention.
// SmallThinker
void smallthinker(Model& m) {
  const Rope rope = m.is_set("rope.freq_base_swa") ? m.local_rope(Pairs::halves) : m.rope(Pairs::halves);
  const bool windowed = m.count("attention.sliding_window", 0) != 0;
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const Route chosen = route(b, x, {.renormalize = true});
    const bool turns = !windowed || b.is_local({.every = 4, .global_first = true});
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.linear(turns ? attend(rope(q), rope(k), v, {.reach = b.window()}) : attend(q, k, v), "attn_output");
    x = x + chosen.mix(gated_experts(b, b.rms_norm(x, "ffn_norm"), chosen, relu));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
