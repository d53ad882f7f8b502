#include "layers/model.h"

namespace lamina::models {

// MiMo-V2-Flash, MiMo-V2.5
void mimo2(Model& m) {
  m.reads_text_only();
  const Rope global_rope = m.rope(Pairs::halves);
  const Rope local_rope = m.local_rope(Pairs::halves);
  const float value_scale = m.number("attention.value_scale", 0);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const bool local = b.slides({.every = 6});
    const Rope& rope = local ? local_rope : global_rope;
    Attention how{.reach = local ? b.window() : Reach::all()};
    if (b.has("attn_sinks")) how.sinks = b.numbers("attn_sinks", b.heads());
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), value_scale == 0 ? v : v * value_scale, how), "attn_output");
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {.scores = Routing::Scores::sigmoid, .renormalize = true});
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
