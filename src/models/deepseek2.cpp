// DeepSeek V2 and V3, and the models stored as they are: Kimi K2, Mistral Large 3, GLM 4.7 Flash.
#include "layers/latent_attention.h"
#include "layers/model.h"

namespace lamina::models {
namespace {

// With a multiplier of its own, YaRN's magnitude moves from the turned columns to whole queries and keys.
LatentAttention deepseek_attention(const Model& m) {
  const float multiplier = m.number("rope.scaling.yarn_log_multiplier", 0);
  const double magnitude = yarn_magnitude(m, multiplier);
  op::Angles angles = scaled_angles(m, m.context());
  if (multiplier != 0) angles.magnitude /= yarn_magnitude(m, kYarnMultiplier);

  LatentAttention how{.rope = Rope(m.graph(), angles, Pairs::adjacent),
                      .gain = static_cast<float>(magnitude * magnitude)};
  if (m.number("attention.temperature_scale", 0) != 0) how.temperature = m.temperature({});
  return how;
}

Value deepseek_experts(const Block& b, Value x) {
  // Some files with V3's router, which has the bias, do not name its function.
  using enum Routing::Scores;
  const Route chosen = route(b, x, {.scores = b.has("exp_probs_b.bias") ? sigmoid : softmax});
  const Value routed = chosen.mix(gated_experts(b, x, chosen, silu));
  return b.count("expert_shared_count") == 0 ? routed : routed + gated_shared_expert(b, x, silu);
}

}  // namespace

void deepseek2(Model& m) {
  const LatentAttention how = deepseek_attention(m);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    x = x + b.linear(latent_attention(b, b.rms_norm(x, "attn_norm"), how), "attn_output");
    const Value h = b.rms_norm(x, "ffn_norm");
    x = x + (b.index() < m.count("leading_dense_block_count", 0) ? b.swiglu(h) : deepseek_experts(b, h));
    x = b.finish(x);
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
