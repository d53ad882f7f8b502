#include "server/service/timings.h"

#include <algorithm>

namespace lamina::server {
namespace {

constexpr double kMillisecondsPerSecond = 1000;

void add_speed(Json& timings, const std::string& phase, size_t tokens, size_t timed_tokens, double seconds) {
  const double rate = seconds > 0 ? static_cast<double>(timed_tokens) / seconds : 0;
  timings[phase + "_n"] = tokens;
  timings[phase + "_ms"] = seconds * kMillisecondsPerSecond;
  timings[phase + "_per_token_ms"] = rate > 0 ? kMillisecondsPerSecond / rate : 0;
  timings[phase + "_per_second"] = rate;
}

}  // namespace

Json describe_timings(std::span<const Answer> answers) {
  // The choice that found the least in the cache read the prompt for the others.
  const event::Finished& first =
      std::ranges::min_element(answers, {}, [](const Answer& answer) { return answer.counts.cached_tokens; })->counts;
  const size_t computed = first.prompt_tokens - std::min(first.cached_tokens, first.prompt_tokens);
  size_t generated = 0;
  size_t timed = 0;  // a reply's first token comes from the prompt's last step
  double seconds = 0;
  for (const Answer& answer : answers) {
    generated += answer.tokens.size();
    timed += std::max<size_t>(answer.tokens.size(), 1) - 1;
    seconds = std::max(seconds, answer.counts.generate_seconds);
  }
  Json timings{{"cache_n", first.prompt_tokens - computed}};
  add_speed(timings, "prompt", computed, computed, first.prompt_seconds);
  add_speed(timings, "predicted", generated, timed, seconds);
  return timings;
}

Json describe_progress(const event::Progress& progress) {
  return {{"total", progress.total}, {"processed", progress.done}};
}

}  // namespace lamina::server
