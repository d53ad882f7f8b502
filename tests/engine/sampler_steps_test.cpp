// Each step of sampling against its plain definition, with the same noise.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "engine/sampling/likelihood.h"
#include "engine/sampling/noise.h"
#include "engine/sampling/sampler.h"

namespace lamina {
namespace {

// The tokens that are left, best first.
struct Pool {
  struct Entry {
    Token token;
    double logit;
    double p = 0;
  };

  explicit Pool(const std::vector<float>& logits) {
    for (size_t token = 0; token < logits.size(); ++token) {
      if (logits[token] != -INFINITY) entries.push_back({static_cast<Token>(token), logits[token]});
    }
    settle();
  }

  void settle(double temperature = 1) {
    std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(-entry.logit, entry.token); });
    double total = 0;
    for (Entry& entry : entries) total += entry.p = std::exp((entry.logit - entries[0].logit) / temperature);
    for (Entry& entry : entries) entry.p /= total;
  }

  void keep(size_t count, double temperature = 1) {
    entries.resize(std::clamp<size_t>(count, 1, entries.size()));
    settle(temperature);
  }

  size_t count_past(double share) const {
    size_t count = 0;
    for (double sum = 0; count < entries.size() && sum <= share; ++count) sum += entries[count].p;
    return count;
  }

  size_t count_from(double p) const {
    return std::ranges::count_if(entries, [&](const Entry& entry) { return entry.p >= p; });
  }

  double entropy() const {
    double sum = 0;
    for (const Entry& entry : entries) sum -= entry.p * std::log(entry.p);
    return sum;
  }

  Entry draw(double uniform) {
    std::ranges::sort(entries, {}, &Entry::token);
    return entries[count_past(uniform) - 1];
  }

  std::vector<Entry> entries;
};

Token plain_pick(const std::vector<float>& logits, const SamplingSettings& settings, size_t position) {
  Pool pool(logits);
  auto& entries = pool.entries;
  if (settings.top_n_sigma > 0) {
    double mean = 0;
    double variance = 0;
    for (const auto& entry : entries) mean += entry.logit / entries.size();
    for (const auto& entry : entries) variance += std::pow(entry.logit - mean, 2) / entries.size();
    pool.keep(pool.count_from(entries[0].p * std::exp(-settings.top_n_sigma * std::sqrt(variance))));
  }
  if (settings.top_k > 0) pool.keep(settings.top_k);
  if (settings.typical_p < 1) {
    const double entropy = pool.entropy();
    std::ranges::stable_sort(entries, {}, [&](const auto& entry) { return std::abs(-std::log(entry.p) - entropy); });
    pool.keep(pool.count_past(settings.typical_p));
  }
  if (settings.top_p < 1) pool.keep(pool.count_past(settings.top_p));
  pool.keep(pool.count_from(entries[0].p * settings.min_p));
  if (noise(settings.seed, ~uint64_t{0}, position) < settings.xtc_probability) {
    while (entries.size() > 1 && entries[1].p >= settings.xtc_threshold) entries.erase(entries.begin());
    pool.settle();
  }
  double temperature = settings.temperature;
  if (settings.dynatemp_range > 0 && entries.size() > 1) {
    const double low = std::max(0.0, temperature - settings.dynatemp_range);
    temperature = low + (temperature + settings.dynatemp_range - low) *
                            std::pow(pool.entropy() / std::log(entries.size()), settings.dynatemp_exponent);
  }
  if (temperature == 0) return entries[0].token;
  pool.settle(temperature);
  return pool.draw(noise(settings.seed, 0, position)).token;
}

std::vector<float> random_logits(std::mt19937& random, size_t size) {
  std::normal_distribution<float> normal(0, 1 + random() % 3);
  std::vector<float> logits(size);
  for (float& logit : logits) logit = random() % 9 == 0 ? -INFINITY : normal(random);
  logits[random() % size] = 1;
  return logits;
}

TEST(SamplerSteps, EveryMixtureOfFiltersPicksWhatTheDefinitionDoes) {
  std::mt19937 random(1);
  const std::vector<Token> history(8);
  for (unsigned round = 0; round < 256; ++round) {
    const auto is_on = [&](int bit) { return (round >> bit & 1) != 0; };
    const SamplingSettings settings{.temperature = is_on(0) ? 1.3F : 0,
                                    .top_k = is_on(1) ? 30U : 0,
                                    .top_p = is_on(2) ? 0.9F : 1,
                                    .min_p = is_on(3) ? 0.03F : 0,
                                    .seed = round,
                                    .typical_p = is_on(4) ? 0.2F + 0.1F * (random() % 7) : 1,
                                    .top_n_sigma = is_on(5) ? 1.5F : -1,
                                    .xtc_probability = is_on(6) ? 0.7F : 0,
                                    .xtc_threshold = 0.06F,
                                    .dynatemp_range = is_on(7) ? 0.9F : 0,
                                    .dynatemp_exponent = 1.5F};
    Sampler sampler(settings, 0);
    for (size_t position = 0; position < history.size(); ++position) {
      const std::vector<float> logits = random_logits(random, 1 + random() % 200);
      ASSERT_EQ(sampler.pick(logits, std::span(history).first(position)), plain_pick(logits, settings, position))
          << "round " << round << ", position " << position;
    }
  }
}

size_t count_by_zipfs_law(const Pool& pool, double mu, double size) {
  double products = 0;
  double squares = 0;
  for (size_t i = 0; i < 99; ++i) {
    const double t = std::log((i + 2.0) / (i + 1.0));
    products += t * std::log(pool.entries[i].p / pool.entries[i + 1].p);
    squares += t * t;
  }
  const double s = products / squares;
  return static_cast<size_t>(std::min(size, std::pow((s - 1) * std::exp2(mu) / (1 - std::pow(size, 1 - s)), 1 / s)));
}

TEST(SamplerSteps, MirostatFollowsThePaperAndHoldsItsTarget) {
  const std::vector<Token> history(300);
  for (const size_t version : {1, 2}) {
    std::mt19937 random(version);
    Sampler sampler({.temperature = 1.2F, .seed = 5, .mirostat = version, .mirostat_tau = 3}, 0);
    double mu = 6;
    double total = 0;
    for (size_t position = 0; position < history.size(); ++position) {
      const std::vector<float> logits = random_logits(random, 300);
      Pool pool(logits);
      pool.settle(1.2F);
      pool.keep(version == 1 ? count_by_zipfs_law(pool, mu, 300) : pool.count_from(std::exp2(-mu)), 1.2F);
      const Pool::Entry drawn = pool.draw(noise(5, 0, position));
      ASSERT_EQ(sampler.pick(logits, std::span(history).first(position)), drawn.token) << version << " " << position;
      mu -= 0.1F * (-std::log2(drawn.p) - 3);
      total -= std::log2(drawn.p);
    }
    EXPECT_NEAR(total / history.size(), 3, 0.15);
    EXPECT_EQ(sampler.pick(std::vector<float>{-INFINITY, 2, -INFINITY}, {}), 1);
  }
}

constexpr std::array<std::string_view, 5> kPieces{"a", "b", "c", "d", "x\ny"};

// Tries every earlier place, and grows its match until the text from there on would take in the end of a breaker.
std::vector<float> plain_dry(std::span<const Token> recent, const SamplingSettings& settings) {
  const size_t size = recent.size();
  const auto breaks = [&](size_t at) { return recent[at] == 4 || (at > 0 && recent[at - 1] == 2 && recent[at] == 3); };
  std::vector<float> logits(kPieces.size());
  for (size_t next = 1; next < size; ++next) {
    size_t length = 0;
    while (length < next && recent[next - 1 - length] == recent[size - 1 - length] && !breaks(size - 1 - length))
      ++length;
    if (length < settings.dry_allowed_length || recent[next] == 4) continue;
    const float penalty = settings.dry_multiplier * std::pow(settings.dry_base, length - settings.dry_allowed_length);
    logits[recent[next]] = std::min(logits[recent[next]], -penalty);
  }
  return logits;
}

TEST(SamplerSteps, DryPenalizesWhatASearchOfEveryPlaceDoes) {
  std::mt19937 random(3);
  int penalized = 0;
  for (int round = 0; round < 2000; ++round) {
    std::vector<Token> history(random() % 60);
    for (Token& token : history) token = random() % (random() % 4 == 0 ? 5 : 2);
    const SamplingSettings settings{.dry_multiplier = 0.8F,
                                    .dry_allowed_length = random() % 4,
                                    .dry_window = random() % 80,
                                    .dry_breakers = {"\n", "cd"}};
    std::vector<float> logits(kPieces.size());
    penalize_repetitions(logits, history, settings, [](Token token) { return kPieces[token]; });
    const auto recent = std::span(history).last(std::min(history.size(), settings.dry_window));
    ASSERT_THAT(logits, testing::Pointwise(testing::FloatEq(), plain_dry(recent, settings))) << round;
    penalized += logits[0] < 0 ? 1 : 0;
  }
  EXPECT_GT(penalized, 500);
}

TEST(SamplerSteps, DryTakesAHugeRepetitionAndBansNothing) {
  Sampler sampler({.dry_multiplier = 1, .dry_window = SamplingSettings::kWholeHistory}, 0);
  const std::vector<Token> history(300'000);
  EXPECT_EQ(sampler.pick(std::vector<float>{50, 0}, history), 1);
  EXPECT_EQ(sampler.pick(std::vector<float>{50, -INFINITY}, history), 0);
}

TEST(Likelihood, IsTheLogarithmOfTheSoftmax) {
  std::mt19937 random(4);
  for (const size_t size : {1, 3, 64, 1000}) {
    const std::vector<float> logits = random_logits(random, size);
    const Pool pool(logits);
    const Likelihood likelihood = likelihood_of(pool.entries.back().token, logits, 5);
    EXPECT_NEAR(likelihood.actual.logprob, std::log(pool.entries.back().p), 1e-5);
    ASSERT_EQ(likelihood.likeliest.size(), std::min<size_t>(pool.entries.size(), 5));
    for (size_t rank = 0; rank < likelihood.likeliest.size(); ++rank) {
      EXPECT_EQ(likelihood.likeliest[rank].token, pool.entries[rank].token);
      EXPECT_NEAR(likelihood.likeliest[rank].logprob, std::log(pool.entries[rank].p), 1e-5);
    }
  }
}

}  // namespace
}  // namespace lamina
