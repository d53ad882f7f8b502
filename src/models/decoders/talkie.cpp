#include "layers/model.h"

namespace lamina::models {

// Norms have no weights. Instead each query head has a gain, and each block adds some of the embedding again.
// Talkie
void talkie(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  const Value embedded = m.rms_norm(m.embed());
  Value x = embedded;
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x));
    const Value gains = repeat(b.vector("attn_q_norm", q.heads()), q.head_size());
    x = x + b.linear(attend(b.rms_norm(rope(q)) * gains, b.rms_norm(rope(k)), v), "attn_output");
    x = x + b.swiglu(b.rms_norm(x));
    x = b.finish(x + embedded * b.numbers("layer_output_scale", 1)[0]);
  }
  m.output(m.logits(m.rms_norm(x)) * m.number("logit_scale"));
}

}  // namespace lamina::models
