#include <cmath>

#include "layers/model.h"

namespace lamina::models {
namespace {

// SwiGLU with both factors clamped, in the blocks whose limit is not 0.
Gating step35_swiglu(const Block& b, std::string_view key) {
  const float limit = b.number(key, 0);
  return [limit](Value gate, Value up) {
    return limit > 0 ? clamp(silu(gate), -INFINITY, limit) * clamp(up, -limit, limit) : silu(gate) * up;
  };
}

Value step35_feed_forward(const Block& b, Value x) {
  const Gating shared = step35_swiglu(b, "swiglu_clamp_shexp");
  if (!b.has("ffn_gate_inp")) {
    const Value gate = b.linear(x, "ffn_gate", b.feed_forward_width());
    return b.linear(shared(gate, b.linear(x, "ffn_up", gate.width())), "ffn_down");
  }
  const Route chosen = route(b, x, {Routing::Scores::sigmoid});
  const Value routed = chosen.mix(gated_experts(b, x, chosen, step35_swiglu(b, "swiglu_clamp_exp")));
  return routed + gated_shared_expert(b, x, shared);
}

}  // namespace

// Step 3.5 Flash, Step 3.7 Flash
void step35(Model& m) {
  m.reads_text_only();
  const size_t half = m.count("rope.dimension_count", m.key_size()) / 2;
  const Rope global_rope(m.graph(), scaled_angles(m, m.context(), half), Pairs::halves);
  const Rope local_rope = m.local_rope(Pairs::halves);
  Value x = m.embed();
  for (const Block& b : m.blocks()) {
    const bool local = b.slides({.every = 4, .global_first = true});
    const Rope& rope = local ? local_rope : global_rope;
    const Value h = b.rms_norm(x, "attn_norm");
    auto [q, k, v] = b.qkv(h);
    if (b.has("attn_q_norm")) q = b.rms_norm(q, "attn_q_norm");
    if (b.has("attn_k_norm")) k = b.rms_norm(k, "attn_k_norm");
    Value seen = attend(rope(q), rope(k), v, {.reach = local ? b.window() : Reach::all()});
    if (b.has("attn_gate")) seen = seen * repeat(sigmoid(b.linear(h, "attn_gate", q.heads())), v.head_size());
    x = x + b.linear(seen, "attn_output");
    x = b.finish(x + step35_feed_forward(b, b.rms_norm(x, "ffn_norm")));
  }
  m.logits(m.rms_norm(x, "output_norm"));
}

}  // namespace lamina::models
