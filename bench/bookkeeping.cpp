// Times the scheduler and the memory alone: 64 sequences come and go over a full cache, on a back end that does no
// work. With a model file as its argument, it also times that model's step of 64 sequences for comparison.
#include <fmt/core.h>

#include <list>
#include <random>

#include "engine/load.h"
#include "engine/measure.h"
#include "support/jobs.h"

namespace lamina {
namespace {

constexpr size_t kSequences = 64;
constexpr size_t kSteps = 10'000;
constexpr StepLimits kLimits{.tokens = 512, .outputs = kSequences, .context = 2048};
constexpr size_t kPromptTokens = 400;

// It has one logit, so that sampling costs next to nothing.
class IdleBackend final : public Backend {
 public:
  std::unique_ptr<Slab> allocate(size_t bytes) override { return std::make_unique<Empty>(bytes); }
  Outputs run(std::span<const Run> /*runs*/) override { return {&logit_, kSequences, 1, 0}; }
  std::string describe() const override { return "idle"; }
  std::string arithmetic() const override { return "idle"; }
  size_t weight_bytes() const override { return 0; }
  size_t working_bytes() const override { return 0; }

 private:
  struct Empty final : Slab {
    explicit Empty(size_t size) : bytes(size) {}
    size_t size() const override { return bytes; }
    void copy_from(const Slab& /*other*/) override {}
    void save(std::span<std::byte> /*bytes*/) const override {}
    void load(std::span<const std::byte> /*bytes*/) override {}
    size_t bytes;
  };

  float logit_ = 0;
};

struct Cost {
  double step_seconds;
  double token_seconds;
};

Cost time_steps(const MemoryPlan& plan, size_t cached_tokens) {
  // Room for the running sequences, and for the cached ones with three snapshots each.
  const size_t length = kPromptTokens + 100;
  const size_t cached_bytes =
      page_count(length) * lasting_page_bytes(plan) + 3 * snapshot_bytes(plan, length / 2, length);
  Scheduler scheduler({.backend = std::make_unique<IdleBackend>(),
                       .plan = plan,
                       .limits = kLimits,
                       .vocabulary_size = FakeBackend::kVocabulary,
                       .pool_bytes = kSequences * sequence_bytes(plan, 2 * length, kLimits.tokens) +
                                     cached_tokens / length * cached_bytes});
  std::mt19937 random;
  const Tokens system = random_tokens(random, 100);
  const auto new_job = [&](size_t reply) {
    return GenerateJob{.prompt = system + random_tokens(random, kPromptTokens),
                       .boundaries = {system.size()},
                       .sampling = {.temperature = 0},
                       .max_tokens = reply};
  };
  while (scheduler.statistics().computed_tokens < 2 * cached_tokens + 200'000) {
    const Job job = new_job(1);
    complete(scheduler, job);
  }

  const size_t tokens_before = scheduler.statistics().computed_tokens;
  std::list<Transcript> jobs;
  std::chrono::duration<double> spent{};
  for (size_t step = 0; step < kSteps; ++step) {
    while (jobs.size() < kSequences) jobs.push_back({scheduler.submit(new_job(200 + random() % 200))});
    const auto start = std::chrono::steady_clock::now();
    scheduler.step();
    spent += std::chrono::steady_clock::now() - start;
    jobs.remove_if([](Transcript& job) { return job.read(); });
  }
  const size_t tokens = scheduler.statistics().computed_tokens - tokens_before;
  return {spent.count() / kSteps, spent.count() / static_cast<double>(tokens)};
}

void report(const char* model) {
  double worst = 0;
  fmt::print("{:<20} {:>13} {:>10} {:>11}\n", "memory", "cached tokens", "us a step", "ns a token");
  for (const auto& [name, plan] : kinds_of_memory(256, 16)) {
    if (name == "none") continue;
    for (const size_t cached : {100'000, 1'000'000}) {
      const Cost cost = time_steps(plan, cached);
      fmt::print("{:<20} {:>13} {:>10.1f} {:>11.0f}\n", name, cached, cost.step_seconds * 1e6,
                 cost.token_seconds * 1e9);
      worst = std::max(worst, cost.step_seconds);
    }
  }
  if (model == nullptr) return;
  const EngineParts parts = load(make_blueprint({.path = model}));
  const Workload workload{.generate = 16, .streams = kSequences};
  measure(parts, workload);
  const double step = measure(parts, workload).generate_seconds / static_cast<double>(workload.generate);
  fmt::print("The model's step takes {:.1f} ms ({}); the slowest bookkeeping is {:.3f}% of that.\n", step * 1e3,
             parts.backend->describe(), 100 * worst / step);
}

}  // namespace
}  // namespace lamina

int main(int count, char** arguments) try {
  lamina::report(count > 1 ? arguments[1] : nullptr);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
