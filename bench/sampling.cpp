// sampling MODEL: the share of a generated token's time that goes to choosing it, with default settings.
#include <fmt/core.h>

#include <chrono>

#include "engine/load.h"
#include "engine/sampling/sampler.h"
#include "memory/sequence.h"

namespace lamina {
namespace {

constexpr size_t kTokens = 256;

void report(const char* path) {
  using Clock = std::chrono::steady_clock;
  const EngineParts parts = load(make_blueprint({.path = path, .context = kTokens}));
  Pool pool(*parts.backend, parts.pool_bytes, [] { return false; });
  Sequence sequence{.tokens = {0}};
  Sampler sampler({}, 0);
  std::chrono::duration<double, std::micro> computing{};
  std::chrono::duration<double, std::micro> sampling{};
  for (; sequence.position < kTokens; ++sequence.position) {
    const Clock::time_point start = Clock::now();
    const Run run = sequence.prepare(parts.plan, pool, 1, 1);
    const std::span<const float> logits = parts.backend->run({&run, 1})[0];
    const Clock::time_point computed = Clock::now();
    sequence.tokens.push_back(sampler.pick(logits, sequence.tokens));
    computing += computed - start;
    sampling += Clock::now() - computed;
  }
  fmt::print("of {} tokens, one is chosen in {:.0f} µs: {:.2f}% of its time\n", parts.vocabulary_size,
             sampling.count() / kTokens, 100 * (sampling / (computing + sampling)));
}

}  // namespace
}  // namespace lamina

int main(int count, char** arguments) try {
  if (count != 2) throw std::invalid_argument("usage: sampling MODEL");
  lamina::report(arguments[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
