#pragma once

#include "layers/block.h"

// The scans of graph/recur.h with their sizes checked, and the small steps that recurrent layers share.
namespace lamina {

// Each channel over its last `taps` tokens, with the weight "name" and its bias.
Value convolve(const Scope& scope, Value x, std::string_view name, size_t taps);

// The previous token's row minus this token's.
Value change_to_previous(Value x);

// See scan::Selective. The weight `rates` holds each channel's rates in a row.
Value select_states(const Scope& scope, Value x, Value step, Value write, Value read, std::string_view rates);

// See scan::Associative. The result has the heads of the values.
struct Association {
  using Rule = scan::Associative::Rule;
  struct Erasure {
    Value probe, eraser;
  };

  Rule rule;
  Value decay;
  std::optional<Value> rate;       // by default 1
  std::optional<Erasure> erasure;  // for Rule::erase alone
};
Value associate(const Heads& heads, const Association& how);

// Each head over sqrt(its sum of squares + epsilon), times `length`.
Value with_length(Value x, float length, float epsilon);

// A weight with one number for each head of `like`, spread over that head's columns.
Value by_head(const Scope& scope, std::string_view name, Value like);

}  // namespace lamina
