#pragma once

#include <span>
#include <vector>

#include "base/token.h"

namespace lamina {

struct TokenLogprob {
  Token token = 0;
  float logprob = 0;  // the natural logarithm
};

// How likely a token was at its place, by the model's own distribution: before any grammar, bias, filter or
// temperature.
struct Likelihood {
  TokenLogprob actual;
  std::vector<TokenLogprob> likeliest;  // falling
};

// Logits that give no distribution are an Error.
Likelihood likelihood_of(Token token, std::span<const float> logits, size_t alternatives);

}  // namespace lamina
