#include "layers/model.h"

namespace lamina::models {
namespace {

// SparseMixer (Liu et al., "GRIN", 2024): an expert's weight is its softmax among itself and the lower logits that
// come within a margin of it. The margin is twice the jitter of training, which no key holds.
Route sparse_mixer(const Block& b, Value x) {
  constexpr float kMargin = 0.02F;
  const Value logits = router_logits(b, x);
  const Route chosen = choose_experts(b, logits, logits);
  const Value sorted = logits.apply(op::Take{1}, logits.width(), {logits.apply(op::Choose{}, logits.width())});
  std::vector<Value> weights;
  for (size_t rank = 0; rank < chosen.ids.width(); ++rank) {
    const Value rivals = slice(sorted, rank, sorted.width() - rank);
    const Value own = repeat(slice(sorted, rank, 1), rivals.width());
    const Value larger_size = own + relu((own + rivals) * -1);  // max(|own|, |rival|)
    const Value far = step(own - rivals - larger_size * kMargin);
    weights.push_back(constant(b.graph(), {1}) / sum_heads(exp(rivals - own) * (far * -1 + 1)));
  }
  return {chosen.ids, join(weights)};
}

}  // namespace

// Phi-3.5-MoE
void phimoe(Model& m) {
  // Files hold its epsilon under the RMS norm's key.
  const auto layer_norm = [](const Scope& s, Value x, std::string_view name) { return s.rms_norm(x - mean(x), name); };
  const Rope rope = m.rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const auto [q, k, v] = b.qkv(layer_norm(b, x, "attn_norm"));
    x = x + b.linear(attend(rope(q), rope(k), v, {.reach = b.window()}), "attn_output");
    const Value h = layer_norm(b, x, "ffn_norm");
    const Route chosen = sparse_mixer(b, h);
    x = b.finish(x + chosen.mix(gated_experts(b, h, chosen, silu)));
  }
  m.logits(layer_norm(m, x, "output_norm"));
}

}  // namespace lamina::models
