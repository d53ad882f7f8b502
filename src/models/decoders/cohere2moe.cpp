#include "layers/model.h"

namespace lamina::models {
namespace {

Value cohere2moe_norm(const Scope& scope, Value x, std::string_view name) {
  return scope.number("attention.layer_norm_rms_epsilon", 0) != 0 ? scope.rms_norm(x, name) : scope.layer_norm(x, name);
}

Value cohere2moe_experts(const Block& b, Value x) {
  Route chosen = route(b, x, {Routing::Scores::sigmoid});
  // Its softmax is over the chosen experts alone, whatever expert_weights_norm says.
  if (b.count("expert_gating_func", 0) == 1 && !b.flag("expert_weights_norm"))
    chosen.weights = renormalized(chosen.weights);
  const Value routed = chosen.mix(gated_experts(b, x, chosen, silu));
  return b.count("expert_shared_count", 0) == 0 ? routed : (routed + gated_shared_expert(b, x, silu)) * 0.5F;
}

}  // namespace

// Cohere 2 MoE
void cohere2moe(Model& m) {
  const Rope global_rope = m.rope(Pairs::adjacent);
  const Rope local_rope = m.is_set("rope.freq_base_swa") ? m.local_rope(Pairs::adjacent) : global_rope;
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const bool dense = b.index() < m.count("leading_dense_block_count");
    const bool local = b.is_local({.every = 4, .global_first = true});
    const Rope& rope = local ? local_rope : global_rope;
    const Value h = cohere2moe_norm(b, x, "attn_norm");
    const auto [q, k, v] = b.qkv(h);
    const Attention how{.reach = local ? b.window() : Reach::all()};
    x = x + b.linear(local || dense ? attend(rope(q), rope(k), v, how) : attend(q, k, v), "attn_output");
    x = b.finish(x + (dense ? b.swiglu(h) : cohere2moe_experts(b, h)));
  }
  const Value logits = m.logits(cohere2moe_norm(m, x, "output_norm"));
  if (m.number("logit_scale") != 0) m.output(logits * m.positive("logit_scale"));
}

}  // namespace lamina::models
