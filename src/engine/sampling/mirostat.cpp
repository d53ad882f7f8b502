#include "engine/sampling/mirostat.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lamina {
namespace {

constexpr size_t kFittedTokens = 100;

}  // namespace

Token Mirostat::draw(Ranking& ranking, double uniform) {
  if (temperature_ == 0) return ranking.best().token;
  const Rank cut = version_ == 1 ? cut_by_zipfs_law(ranking) : cut_by_surprise(ranking);
  const Token token = ranking.draw(cut, temperature_, uniform);
  const double gap = (ranking.best().logit - ranking.logits()[token]) / temperature_;
  limit_ -= rate_ * ((gap + ranking.log_weight(cut, temperature_)) / std::numbers::ln2 - target_);
  return token;
}

// Fits p(rank) ~ rank^-s to the likeliest tokens by least squares. With e = s - 1 and a vocabulary of N, the count that
// gives the wanted surprise is (e 2^mu / (1 - N^-e))^(1/s).
Rank Mirostat::cut_by_zipfs_law(Ranking& ranking) const {
  const std::vector<Rank> top = ranking.first(kFittedTokens);
  double products = 0;
  double squares = 0;
  for (size_t i = 1; i < top.size(); ++i) {
    const double step = std::log1p(1 / static_cast<double>(i));
    products += step * (top[i - 1].logit - top[i].logit) / temperature_;
    squares += step * step;
  }
  const auto size = static_cast<double>(ranking.logits().size());
  const double s = products / squares;
  const double factor = s == 1 ? 1 / std::log(size) : (s - 1) / (1 - std::pow(size, 1 - s));
  const double count = std::pow(factor * std::exp2(limit_), 1 / s);  // NaN if only one token is allowed
  return count >= 1 ? ranking.cut_by_count(static_cast<size_t>(std::min(count, size))) : ranking.best();
}

Rank Mirostat::cut_by_surprise(Ranking& ranking) const {
  const double depth = temperature_ * (limit_ * std::numbers::ln2 - ranking.log_weight({}, temperature_));
  return std::max(ranking.best(), Rank{static_cast<float>(ranking.best().logit - depth)});
}

}  // namespace lamina
