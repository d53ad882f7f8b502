#include "layers/model.h"

namespace lamina::models {

// Under the maximal update parametrization, scores are divided by the head size and not by its root. Its other
// multipliers are already in the file's weights.
// Jais
void jais(Model& m) {
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.layer_norm(x, "attn_norm"));
    const Attention how{.scale = 1 / static_cast<float>(k.head_size()), .slopes = b.stated_slopes()};
    x = x + b.linear(attend(q, k, v, how), "attn_output");
    x = x + b.swiglu(b.layer_norm(x, "ffn_norm"));
    x = b.finish(x);
  }
  m.logits(m.layer_norm(x, "output_norm"));
}

}  // namespace lamina::models
