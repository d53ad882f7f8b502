#include "engine/sampling/filters.h"

#include <algorithm>
#include <cmath>

namespace lamina {
namespace {

// The softmax of some tokens.
class Distribution {
 public:
  Distribution(Ranking& ranking, Rank cut) : log_total_(ranking.best().logit + ranking.log_weight(cut, 1)) {}

  double surprise(Rank rank) const { return log_total_ - rank.logit; }

  double mass(std::span<const Rank> ranks) const {
    double sum = 0;
    for (const Rank rank : ranks) sum += std::exp(-surprise(rank));
    return sum;
  }

  double entropy(std::span<const Rank> ranks) const {
    double sum = 0;
    for (const Rank rank : ranks) sum += surprise(rank) * std::exp(-surprise(rank));
    return sum;
  }

 private:
  double log_total_;
};

}  // namespace

Rank cut_by_deviation(const Ranking& ranking, float sigmas) {
  const double best = ranking.best().logit;
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const float logit : ranking.logits()) {
    if (std::isinf(logit)) continue;
    ++count;
    sum += logit - best;
    squares += (logit - best) * (logit - best);
  }
  const double variance = std::max(squares / count - (sum / count) * (sum / count), 0.0);
  return {static_cast<float>(best - sigmas * std::sqrt(variance))};
}

std::vector<Rank> atypical_tokens(Ranking& ranking, Rank cut, float share) {
  const Distribution distribution(ranking, cut);
  std::vector<Rank> ranks = ranking.within(cut);
  const double entropy = distribution.entropy(ranks);
  const auto is_more_typical = [&](Rank a, Rank b) {
    const double first = std::abs(distribution.surprise(a) - entropy);
    const double second = std::abs(distribution.surprise(b) - entropy);
    return first != second ? first < second : a < b;
  };

  double wanted = share;
  std::span<Rank> open = ranks;  // holds the last token to keep; each round halves it
  while (open.size() > 1) {
    const size_t half = open.size() / 2;
    std::nth_element(open.begin(), open.begin() + half, open.end(), is_more_typical);
    const double nearer = distribution.mass(open.first(half));
    if (nearer > wanted) {
      open = open.first(half);
    } else {
      wanted -= nearer;
      open = open.subspan(half);
    }
  }
  ranks.erase(ranks.begin(), ranks.begin() + (open.data() - ranks.data()) + 1);
  return ranks;
}

std::vector<Rank> top_choices(Ranking& ranking, Rank cut, float threshold) {
  const double least = ranking.best().logit + ranking.log_weight(cut, 1) + std::log(threshold);
  std::vector<Rank> ranks = ranking.within(std::min(cut, Rank{static_cast<float>(least)}));
  if (!ranks.empty()) ranks.erase(std::max_element(ranks.begin(), ranks.end()));
  return ranks;
}

float dynamic_temperature(Ranking& ranking, Rank cut, const SamplingSettings& settings) {
  const std::vector<Rank> ranks = ranking.within(cut);
  if (ranks.size() == 1) return 0;
  const double evenness = std::clamp(Distribution(ranking, cut).entropy(ranks) / std::log(ranks.size()), 0.0, 1.0);
  const double low = std::max(settings.temperature - settings.dynatemp_range, 0.0F);
  const double high = settings.temperature + settings.dynatemp_range;
  return static_cast<float>(std::lerp(low, high, std::pow(evenness, settings.dynatemp_exponent)));
}

}  // namespace lamina
