#include "layers/model.h"

namespace lamina::models {
namespace {

// Each group of experts shares a small one, which reads the same input and takes the weight of each chosen member.
Value adjugate_experts(const Block& b, Value x, const Route& chosen) {
  const size_t members = b.count("experts_per_group");
  const size_t experts = b.count("expert_count");
  if (members == 0 || experts % members != 0) b.refuse("experts_per_group", "it does not divide the experts");
  std::vector<float> group_of;
  for (size_t group = 0; group < experts / members; ++group)
    group_of.insert(group_of.end(), members, static_cast<float>(group));
  const Value ids = constant(b.graph(), group_of).apply(op::Take{1}, chosen.ids.width(), {chosen.ids});
  const auto linear = [&](Value from, std::string_view name, size_t width) {
    const Tensor& weight = b.tensor(name, {from.head_size(), width, experts / members});
    return grouped_linear(from, {weight, weight.name, width}, width, ids);
  };
  const size_t inner = b.count("expert_chunk_feed_forward_length", b.key_size());
  const Value gate = silu(linear(x, "ffn_gate_chexps", inner));
  return linear(gate * linear(x, "ffn_up_chexps", inner), "ffn_down_chexps", x.width());
}

}  // namespace

// GroveMoE
void grovemoe(Model& m) {
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(b.rms_norm(x, "attn_norm"));
    const Value seen = attend(rope(b.rms_norm(q, "attn_q_norm")), rope(b.rms_norm(k, "attn_k_norm")), v);
    x = x + b.linear(seen, "attn_output");
    const Value h = b.rms_norm(x, "ffn_norm");
    const Route chosen = route(b, h, {.renormalize = true});
    x = x + chosen.mix(gated_experts(b, h, chosen, silu));
    x = b.finish(x + chosen.mix(adjugate_experts(b, h, chosen)) * b.number("expert_group_scale"));
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
