// sampling MODEL: the share of a generated token's time that goes to choosing it, with default settings.
#include <fmt/core.h>

#include "base/stopwatch.h"
#include "engine/load.h"
#include "engine/sampling/sampler.h"
#include "memory/sequence.h"

namespace lamina {
namespace {

constexpr size_t kTokens = 256;

void report(const char* path) {
  const EngineParts parts = load(make_blueprint({.path = path, .context = kTokens}));
  Pool pool(*parts.backend, parts.pool_bytes, [] { return false; });
  Sequence sequence{.tokens = {0}};
  Sampler sampler({}, 0);
  double computing = 0;
  double sampling = 0;
  for (; sequence.position < kTokens; ++sequence.position) {
    const Run run = sequence.prepare(parts.plan, pool, 1, 1);
    Outputs logits;
    computing += seconds_for([&] { logits = parts.backend->run({&run, 1}); });
    sampling += seconds_for([&] { sequence.tokens.push_back(sampler.pick(logits[0], sequence.tokens)); });
  }
  fmt::print("of {} tokens, one is chosen in {:.0f} µs: {:.2f}% of its time\n", parts.vocabulary_size,
             1e6 * sampling / kTokens, 100 * sampling / (computing + sampling));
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
