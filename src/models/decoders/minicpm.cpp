#include <cmath>

#include "layers/latent_attention.h"
#include "layers/model.h"

namespace lamina::models {
namespace {

// Llama under the maximal update parametrization. Files without its three multipliers have those of the paper.
void minicpm_stack(Model& m, auto attention) {
  const std::vector<Block> blocks = m.blocks();
  const float residual = m.positive("residual_scale", 1.4F / std::sqrt(static_cast<float>(blocks.size())));
  const float divisor = m.positive("logit_scale", static_cast<float>(m.width()) / 256);
  Value x = m.embed() * m.positive("embedding_scale", 12);
  for (const Block& b : blocks) {
    x = x + b.linear(attention(b, b.rms_norm(x, "attn_norm")), "attn_output") * residual;
    x = x + dense_or_routed(b, b.rms_norm(x, "ffn_norm"), {.renormalize = true}) * residual;
    x = b.finish(x);
  }
  m.output(m.logits(m.rms_norm(x, "output_norm")) * (1 / divisor));
}

}  // namespace

// MiniCPM 1, 2 and 4, MiniCPM-MoE
void minicpm(Model& m) {
  const Rope rope = m.rope(Pairs::adjacent);
  minicpm_stack(m, [&](const Block& b, Value x) {
    const auto [q, k, v] = b.qkv(x);
    return attend(rope(q), rope(k), v);
  });
}

// MiniCPM 3
void minicpm3(Model& m) {
  const LatentAttention how{.rope = m.rope(Pairs::halves)};
  minicpm_stack(m, [&](const Block& b, Value x) { return latent_attention(b, x, how); });
}

}  // namespace lamina::models
