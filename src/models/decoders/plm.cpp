#include "layers/latent_attention.h"
#include "layers/model.h"

namespace lamina::models {

// PLM
void plm(Model& m) {
  const LatentAttention how{.rope = m.rope(Pairs::adjacent)};
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    x = x + b.linear(latent_attention(b, b.rms_norm(x, "attn_norm"), how), "attn_output");
    x = x + b.feed_forward(b.rms_norm(x, "ffn_norm"), squared_relu);
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
