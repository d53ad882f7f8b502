#pragma once

#include <functional>

#include "layers/block.h"

// Mixtures of experts, in parts that compose:
//
//   const Route chosen = route(b, h, {.renormalize = true});
//   x = x + chosen.mix(gated_experts(b, h, chosen, silu)) + gated_shared_expert(b, h, silu);
//
// Between the router and `mix`, a row has a slot for each chosen expert. The slots are the value's heads.
namespace lamina {

// What a gated layer makes of its two products, where that is not activation(gate) * up.
using Gating = std::function<Value(Value gate, Value up)>;

// That of gpt-oss and MiniMax M3.
inline Value shifted_swiglu(Value gate, Value up) {
  constexpr float kLimit = 7;
  gate = clamp(gate, -std::numeric_limits<float>::infinity(), kLimit);
  return gate * sigmoid(gate * 1.702F) * (clamp(up, -kLimit, kLimit) + 1);
}

// The experts that each token goes to, best first.
struct Route {
  Value ids;
  Value weights;

  Value mix(Value slots) const { return lamina::mix(slots, weights); }
};

// An architecture's habits, which hold where the file has no expert_gating_func or expert_weights_norm.
struct Routing {
  enum class Scores { softmax, sigmoid };

  Scores scores = Scores::softmax;
  bool renormalize = false;  // the chosen weights add up to 1, before expert_weights_scale
};

// Scores from ffn_gate_inp. The selection bias (exp_probs_b) and the groups bear on the choice, not on the weights.
Route route(const Scope& block, Value x, Routing habits = {});
// The same from a logit for each expert.
Route route_by(const Scope& block, Value logits, Routing habits = {});

// For routers of other kinds: a logit for each expert, and the best expert_used_count of `ranks` with their `weights`.
Value router_logits(const Scope& block, Value x);
Route choose_experts(const Scope& block, Value ranks, Value weights);
// Divided by their sum.
Value renormalized(Value weights);

// One product with each chosen expert's matrix, with "name.scale" and "name.bias" if the file has them. x is one slot
// for all, or has a slot for each.
Value expert_linear(const Scope& block, Value x, const Route& route, std::string_view name, size_t width);

// Each gives a slot for each chosen expert, as wide as a slot of x.
// down(activation(gate x) * up x), from ffn_gate_exps and ffn_up_exps or from ffn_gate_up_exps.
Value gated_experts(const Scope& block, Value x, const Route& route, Activation activation);
Value gated_experts(const Scope& block, Value x, const Route& route, const Gating& gating);
// down(activation(up x))
Value plain_experts(const Scope& block, Value x, const Route& route, Activation activation);

// The same for the expert that all tokens go to (ffn_*_shexp), times sigmoid(ffn_gate_inp_shexp x) if the file has it.
Value gated_shared_expert(const Scope& block, Value x, Activation activation);
Value gated_shared_expert(const Scope& block, Value x, const Gating& gating);
Value plain_shared_expert(const Scope& block, Value x, Activation activation);

// SwiGLU: that of the routed experts and any shared one if the block has a router, and else its own.
Value dense_or_routed(const Block& block, Value x, Routing habits = {});

}  // namespace lamina
