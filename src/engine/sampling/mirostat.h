#pragma once

#include "engine/sampling/ranking.h"
#include "engine/sampling/sampling_settings.h"

namespace lamina {

// Holds the surprise of a reply near a target: it cuts the ranking at a limit, and each token's error moves the limit.
class Mirostat {
 public:
  explicit Mirostat(const SamplingSettings& settings)
      : version_(settings.mirostat),
        temperature_(settings.temperature),
        target_(settings.mirostat_tau),
        rate_(settings.mirostat_eta),
        limit_(2 * target_) {}

  // The best logit must be finite.
  Token draw(Ranking& ranking, double uniform);

 private:
  Rank cut_by_zipfs_law(Ranking& ranking) const;
  Rank cut_by_surprise(Ranking& ranking) const;

  size_t version_;
  float temperature_;
  double target_;
  double rate_;
  double limit_;  // the paper's mu, in bits
};

}  // namespace lamina
