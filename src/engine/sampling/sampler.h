#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/token.h"
#include "engine/sampling/ranking.h"

namespace lamina {

class Metadata;

// The steps apply in this order: bias, penalties, top-k, top-p, min-p, temperature.
struct SamplingSettings {
  static constexpr size_t kWholeHistory = SIZE_MAX;

  struct Bias {
    Token token;
    float amount;  // added to the logit; minus infinity bans the token
  };

  float temperature = 0.8F;     // 0 takes the likeliest token
  size_t top_k = 40;            // 0 is off
  float top_p = 0.95F;          // 1 is off
  float min_p = 0.05F;          // 0 is off
  float repeat_penalty = 1;     // divides a seen token's logit, or multiplies it if it is negative
  float presence_penalty = 0;   // subtracted once from a seen token's logit
  float frequency_penalty = 0;  // subtracted for each time that the token was seen
  size_t penalty_window = 64;   // the penalties look at this many last tokens
  uint64_t seed = 0;
  std::vector<Bias> biases;

  // The defaults above, with whatever the model's general.sampling.* keys recommend in their place.
  static SamplingSettings recommended_by(const Metadata& metadata);
  // The same, starting from other defaults.
  static SamplingSettings recommended_by(const Metadata& metadata, SamplingSettings settings);

  // Throws an Error that names the setting which is out of range.
  void validate() const;
};

// Chooses tokens for one answer. It keeps only working space between calls: a pick depends on its arguments, the
// settings and `choice` alone, so it can be repeated, or made ahead of time for a draft.
class Sampler {
 public:
  // `choice` tells apart several answers to one prompt with one seed.
  Sampler(const SamplingSettings& settings, size_t choice);

  // `history` holds all tokens so far. A NaN among the logits is an Error. Of equal logits, the lower id ranks first.
  Token pick(std::span<const float> logits, std::span<const Token> history);

 private:
  std::span<const float> adjust(std::span<const float> logits, std::span<const Token> history);
  void penalize(std::span<const Token> recent);

  SamplingSettings settings_;
  size_t choice_;
  std::vector<float> adjusted_;
  std::vector<uint32_t> counts_;  // by token; all zero between calls
  Ranking ranking_;
};

}  // namespace lamina
