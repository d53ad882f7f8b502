#include "engine/sampling/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/sampling/noise.h"
#include "formats/metadata.h"

namespace lamina {
namespace {

void require_range(std::string_view name, float value, float lowest, float highest) {
  if (value >= lowest && value <= highest) return;
  fail("{} must be from {} to {}, not {}", name, lowest, highest, value);
}

}  // namespace

SamplingSettings SamplingSettings::recommended_by(const Metadata& metadata) { return recommended_by(metadata, {}); }

SamplingSettings SamplingSettings::recommended_by(const Metadata& metadata, SamplingSettings settings) {
  const auto adopt = [&](std::string_view key, float& setting) {
    if (const auto value = metadata.number(key)) setting = static_cast<float>(std::clamp(*value, -1e30, 1e30));
  };
  adopt("general.sampling.temp", settings.temperature);
  adopt("general.sampling.top_p", settings.top_p);
  adopt("general.sampling.min_p", settings.min_p);
  adopt("general.sampling.penalty_repeat", settings.repeat_penalty);
  settings.temperature = std::max(settings.temperature, 0.0F);
  if (const auto count = metadata.integer("general.sampling.top_k")) settings.top_k = std::max<int64_t>(*count, 0);
  if (const auto count = metadata.integer("general.sampling.penalty_last_n")) {
    settings.penalty_window = *count < 0 ? kWholeHistory : *count;
  }
  return settings;
}

void SamplingSettings::validate() const {
  require_range("the temperature", temperature, 0, 100);
  require_range("top-p", top_p, 0, 1);
  require_range("min-p", min_p, 0, 1);
  require_range("the repeat penalty", repeat_penalty, 0.01F, 100);
  require_range("the presence penalty", presence_penalty, -100, 100);
  require_range("the frequency penalty", frequency_penalty, -100, 100);
  for (const Bias& bias : biases) {
    if (bias.token < 0) fail("a logit bias names the token {}, but ids are not negative", bias.token);
    if (bias.amount != Rank().logit) require_range("a logit bias", bias.amount, -1e6, 1e6);
  }
}

Sampler::Sampler(const SamplingSettings& settings, size_t choice) : settings_(settings), choice_(choice) {
  settings.validate();
}

Token Sampler::pick(std::span<const float> logits, std::span<const Token> history) {
  ranking_.reset(adjust(logits, history));
  const Rank best = ranking_.best();
  if (best.logit == Rank().logit) fail("every token is banned, so none can be chosen");
  if (settings_.temperature == 0 || std::isinf(best.logit)) return best.token;

  // Each filter keeps an opening of the same ranking, so together they keep the shortest of those.
  const Rank top_k = settings_.top_k > 0 ? ranking_.cut_by_count(settings_.top_k) : Rank();
  Rank cut = std::min(top_k, Rank{best.logit + std::log(settings_.min_p)});
  if (settings_.top_p < 1) cut = ranking_.cut_by_share(settings_.top_p, top_k, cut);
  return ranking_.draw(cut, settings_.temperature, noise(settings_.seed, choice_, history.size()));
}

std::span<const float> Sampler::adjust(std::span<const float> logits, std::span<const Token> history) {
  const bool penalizes =
      settings_.repeat_penalty != 1 || settings_.presence_penalty != 0 || settings_.frequency_penalty != 0;
  if (!penalizes && settings_.biases.empty()) return logits;

  adjusted_.assign(logits.begin(), logits.end());
  for (const auto& [token, amount] : settings_.biases) {
    if (static_cast<size_t>(token) >= logits.size()) {
      fail("a logit bias names the token {}, but the vocabulary has {} tokens", token, logits.size());
    }
    adjusted_[token] += amount;
  }
  if (penalizes) penalize(history.last(std::min(history.size(), settings_.penalty_window)));
  return adjusted_;
}

void Sampler::penalize(std::span<const Token> recent) {
  counts_.resize(adjusted_.size());
  const auto has_logit = [&](Token token) { return static_cast<size_t>(token) < counts_.size(); };
  for (const Token token : recent) {
    if (has_logit(token)) ++counts_[token];
  }
  for (const Token token : recent) {
    if (!has_logit(token) || counts_[token] == 0) continue;
    float& logit = adjusted_[token];
    logit = logit > 0 ? logit / settings_.repeat_penalty : logit * settings_.repeat_penalty;
    logit -= static_cast<float>(counts_[token]) * settings_.frequency_penalty + settings_.presence_penalty;
    counts_[token] = 0;
  }
}

}  // namespace lamina
