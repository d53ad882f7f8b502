#pragma once

#include <memory>
#include <span>
#include <vector>

#include "text/grammar/grammar.h"

namespace lamina {

// Keeps one reply within a grammar. It comes before every step of sampling, so top-k and top-p count allowed tokens.
class Constraint {
 public:
  explicit Constraint(std::shared_ptr<const grammar::Grammar> grammar) : matcher_(std::move(grammar)) {}

  // The logits, with minus infinity for the tokens that may not come next. Valid until the next call.
  std::span<const float> apply(std::span<const float> logits);
  void accept(Token token);

 private:
  grammar::Matcher matcher_;
  std::vector<float> allowed_;
};

}  // namespace lamina
