#pragma once

#include "layers/scope.h"

namespace lamina {

using Pairs = op::Rotate::Pairs;

// Rotary position embedding. All layers that share one compute its angles once.
class Rope {
 public:
  Rope(Graph& graph, op::Angles angles, Pairs pairs);

  // Turns each head's columns from `first` on.
  Value operator()(Value x, size_t first = 0) const;

 private:
  Value angles_;
  Pairs pairs_;
};

// base^(-2i / n) for the n columns that the model turns.
op::Angles plain_angles(const Scope& model, float base);

// Those of the sliding layers, which may have a base and an n of their own.
op::Angles local_angles(const Scope& model, float default_base);

// Angles with the model's base, frequency factors (Llama 3, LongRoPE) and linear, NTK or YaRN scaling.
// Text has the same position on every axis of a multi-axis RoPE, so rope.dimension_sections changes nothing.
op::Angles scaled_angles(const Scope& model, size_t context);
// The same for another n than the file states.
op::Angles scaled_angles(const Scope& model, size_t context, size_t columns);
// The same for another base.
op::Angles rebased_angles(const Scope& model, size_t context, float base);

// YaRN's 1 + multiplier * ln(factor), or 1 for a model without YaRN. The angles above have it with kYarnMultiplier.
inline constexpr double kYarnMultiplier = 0.1;
double yarn_magnitude(const Scope& model, double multiplier);

}  // namespace lamina
