// Random mixes of all that users do, in a small pool: every logit must equal a cold run's, bit for bit.
#include <gmock/gmock.h>

#include <list>
#include <random>
#include <ranges>

#include "base/environment.h"
#include "base/folder.h"
#include "engine/load.h"
#include "engine/sampling/sampler.h"
#include "support/cluster.h"
#include "support/device.h"
#include "support/jobs.h"
#include "support/scratch_folder.h"

namespace lamina {
namespace {

constexpr StepLimits kLimits{.tokens = 48, .outputs = 8, .context = 200};

using Row = std::vector<float>;
using Input = std::pair<std::vector<float>, Tokens>;  // strengths and tokens

void require(bool holds, const std::string& complaint) {
  if (!holds) throw std::logic_error(complaint);
}

bool same_bits(std::span<const float> a, std::span<const float> b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size_bytes()) == 0;
}

// Passes steps on to a back end, and notes each output under all that it may depend on. Where that has one stage and
// `depth` is more, outputs are held back as a pipeline would hold them.
class Witness final : public Backend {
 public:
  Witness(Backend& backend, size_t depth, std::map<Input, Row>& seen) : backend_(backend), depth_(depth), seen_(seen) {}

  size_t depth() const override { return std::max(depth_, backend_.depth()); }

  void start(std::span<const Run> runs) override {
    require(steps_.size() < depth(), "too many steps are in flight");
    Step step;
    std::vector with_whole_rows(runs.begin(), runs.end());
    for (Run& run : with_whole_rows) {
      run.candidates_suffice = false;
      const Token* start = run.tokens.data() - run.position;  // a run is a part of its sequence's list
      const size_t end = run.position + run.tokens.size();
      for (size_t length = end + 1 - run.outputs; length <= end; ++length) {
        step.inputs.push_back({{run.strengths.begin(), run.strengths.end()}, {start, start + length}});
      }
    }
    backend_.start(with_whole_rows);
    if (backend_.depth() == 1) note(step);
    steps_.push_back(std::move(step));  // not before: a step that has failed is not in flight
  }

  Outputs finish() override {
    last_ = std::move(steps_.at(0));
    steps_.pop_front();
    if (backend_.depth() > 1) note(last_);
    const size_t width = last_.inputs.empty() ? 0 : last_.rows.size() / last_.inputs.size();
    return {last_.rows.data(), last_.inputs.size(), width, width};
  }

  Outputs run(std::span<const Run>) override { throw std::logic_error("the scheduler starts and finishes its steps"); }
  std::unique_ptr<Slab> allocate(size_t bytes) override { return backend_.allocate(bytes); }
  std::string describe() const override { return backend_.describe(); }
  std::string arithmetic() const override { return backend_.arithmetic(); }
  size_t weight_bytes() const override { return 0; }
  size_t working_bytes() const override { return 0; }

 private:
  struct Step {
    std::vector<Input> inputs;
    std::vector<float> rows;
  };

  void note(Step& step) {
    const Outputs outputs = backend_.finish();
    for (size_t row = 0; row < step.inputs.size(); ++row) {
      const Row& earlier = seen_.try_emplace(step.inputs[row], outputs[row].begin(), outputs[row].end()).first->second;
      require(same_bits(earlier, outputs[row]), "logits differ between two runs");
      step.rows.insert(step.rows.end(), earlier.begin(), earlier.end());
    }
  }

  Backend& backend_;
  size_t depth_;
  std::map<Input, Row>& seen_;
  std::deque<Step> steps_;
  Step last_;
};

// Guesses right where the logits have been seen before, but for an odd slip, and else by chance.
class Seer final : public Drafter {
 public:
  Seer(const std::map<Input, Row>& seen, uint32_t seed) : seen_(seen), random_(seed) {}

  void propose(std::span<Draft> drafts, Prices) override {
    for (Draft& draft : drafts) {
      for (size_t count = random_() % 6; count > 0 && !draft.is_full(); --count) {
        const auto row = seen_.find({std::vector(seen_.begin()->first.first.size(), 1.0F), draft.tokens});
        draft.add(
            row != seen_.end() && random_() % 8 > 0 ? draft.choose(row->second) : static_cast<Token>(random_() % 3), 1);
      }
    }
  }
  void forget(const void*) override {}

 private:
  const std::map<Input, Row>& seen_;
  std::mt19937 random_;
};

class Trial {
 public:
  Trial(const EngineParts& model, uint32_t seed) : model_(model), random_(seed) { restart(); }

  // Throws if anything is amiss. Returns the totals of all the engine's lives.
  Statistics run(size_t actions) {
    for (size_t count = 0; count < actions; ++count) {
      act();
      for (size_t steps = below(6); steps > 0; --steps) step();
    }
    while (!jobs_.empty()) require(step() || jobs_.empty(), "the scheduler is idle with jobs unfinished");
    while (scheduler_->memory().evict()) scheduler_->memory().check();
    require(scheduler_->memory().used_bytes() == 0, "a slab has leaked");
    restart();
    compare_with_cold_runs();
    return totals_;
  }

 private:
  struct Submitted {
    std::variant<GenerateJob, EvaluateJob> job;
    Transcript transcript;
  };

  size_t below(size_t limit) { return random_() % limit; }
  // So few different tokens that prompts often agree by chance for a while.
  Tokens words(size_t most) { return random_tokens(random_, 1 + below(most), 3); }

  void act() {
    const size_t action = below(20);
    if (action < 14 && jobs_.size() < 6) {
      action == 0 ? submit(evaluation()) : submit(generation());
    } else if (action < 17 && !jobs_.empty()) {
      std::next(jobs_.begin(), below(jobs_.size()))->transcript.handle.cancel();
    } else if (action < 19) {
      for (size_t count = below(8); count > 0; --count) scheduler_->memory().evict();
    } else {
      restart();
    }
  }

  Tokens prompt() {
    if (history_.empty() || below(8) == 0) return words(120);
    Tokens tokens = history_[history_.size() - 1 - below(std::min<size_t>(history_.size(), 6))];
    switch (below(5)) {
      case 0: return tokens;                                   // again
      case 1: return first(tokens, 1 + below(tokens.size()));  // go back
      case 2: {                                                // edit the end
        const Tokens ending = words(40);                       // compilers differ in the order of an expression's draws
        return first(tokens, below(tokens.size())) + ending;
      }
      case 3: tokens[below(tokens.size())] = 3; return tokens;  // edit within
      default: return tokens + words(70);                       // go on
    }
  }

  std::vector<float> strengths() { return std::vector<float>(model_.strengths.size(), below(5) == 0 ? 0.5F : 1); }

  EvaluateJob evaluation() {
    const Tokens tokens = prompt();
    return {
        .tokens = first(tokens, std::min(tokens.size(), kLimits.context)), .last = below(30), .strengths = strengths()};
  }

  GenerateJob generation() {
    GenerateJob job{.prompt = prompt(),
                    .choices = below(4) == 0 ? 3U : 1U,
                    .sampling = {.seed = below(3)},
                    .max_tokens = below(4) == 0 ? below(50) : below(6),
                    .strengths = strengths(),
                    .reuse = below(10) > 0};
    for (size_t count = below(4); count > 0; --count) job.boundaries.push_back(below(job.prompt.size() + 1));
    if (job.prompt.size() >= kLimits.context || below(3) == 0)
      job.shift = {.keep = 20 * below(2), .turns = job.boundaries};
    history_.push_back(job.prompt);
    return job;
  }

  void submit(const auto& job) { jobs_.push_back({job, {scheduler_->submit(job)}}); }

  void restart() {
    if (scheduler_) {
      totals_.pauses += scheduler_->statistics().pauses;
      totals_.cached_tokens += scheduler_->statistics().cached_tokens;
    }
    scheduler_.reset();
    collect();
    require(jobs_.empty(), "a job has outlived its engine");
    const size_t least = sequence_bytes(model_.plan, kLimits.context, kLimits.tokens);
    EngineParts parts{.backend = std::make_unique<Witness>(
                          *model_.backend, model_.backend->depth() > 1 || below(2) == 0 ? 1 : 2 + below(3), seen_),
                      .plan = model_.plan,
                      .limits = kLimits,
                      .vocabulary_size = model_.vocabulary_size,
                      .strengths = model_.strengths,
                      .pool_bytes = least + least * below(5) / 2,
                      .most_sequences = 2 + below(6),
                      .cache_folder = below(3) > 0 ? folder_.path() : "",
                      .cache_folder_bytes = least * (1 + below(12))};
    if (below(3) > 0) parts.drafters.push_back(std::make_unique<Seer>(seen_, random_()));
    scheduler_.emplace(std::move(parts));
  }

  bool step() {
    const bool has_worked = scheduler_->step();
    scheduler_->memory().check();
    collect();
    return has_worked;
  }

  void collect() {
    jobs_.remove_if([&](Submitted& submitted) {
      if (!submitted.transcript.read()) return false;
      for (const auto& [index, choice] : submitted.transcript.choices) {
        require(choice.finished->reason != Reason::error, choice.finished->error);
      }
      std::visit([&](const auto& job) { verify(job, submitted.transcript); }, submitted.job);
      return true;
    });
  }

  // What a reader got must follow from the logits of just the tokens that it is told were there.
  void verify(const GenerateJob& job, Transcript& transcript) {
    require(transcript.choices.size() == job.choices, "a choice is missing");
    for (const auto& [index, choice] : transcript.choices) {
      Sampler sampler(job.sampling, index);
      for (size_t count = 0; count < choice.tokens.size(); ++count) {
        event::Shifted shift;
        for (const auto& [after, shifted] : choice.shifts) shift = after <= count ? shifted : shift;
        Tokens context = job.prompt + first(choice.tokens, count);
        context.erase(context.begin() + shift.kept, context.begin() + shift.kept + shift.dropped);
        require(choice.tokens[count] == sampler.pick(seen_.at({*job.strengths, context}), context), "a wrong token");
      }
      const size_t room = job.shift ? job.max_tokens : kLimits.context - job.prompt.size();
      require(choice.finished->reason == Reason::cancelled || choice.tokens.size() == std::min(job.max_tokens, room),
              "a reply of the wrong length");
      history_.push_back(job.prompt + choice.tokens);
    }
  }

  void verify(const EvaluateJob& job, Transcript& transcript) {
    size_t position = job.tokens.size() - std::min(job.last, job.tokens.size());
    for (const event::Rows& rows : transcript.rows) {
      require(rows.position == position, "rows out of order");
      for (size_t start = 0; start < rows.values.size(); start += rows.width) {
        const Row& expected = seen_.at({*job.strengths, first(job.tokens, ++position)});
        require(same_bits(std::span(rows.values).subspan(start, rows.width), expected), "a wrong row");
      }
    }
    require(transcript.finished().reason == Reason::cancelled || position == job.tokens.size(), "rows are missing");
  }

  // From the back, an input comes before all its prefixes, and one cold run serves them all.
  void compare_with_cold_runs() {
    Input cold;
    std::vector<Row> rows;
    for (const auto& [input, row] : std::views::reverse(seen_)) {
      const auto& [strengths, tokens] = input;
      if (strengths != cold.first || tokens.size() > rows.size() || tokens != first(cold.second, tokens.size())) {
        cold = input;
        rows = run_cold(*model_.backend, model_.plan, tokens, strengths, kLimits.outputs);
      }
      require(same_bits(row, rows[tokens.size() - 1]), "logits differ from a cold run's");
    }
  }

  const EngineParts& model_;
  std::mt19937 random_;
  ScratchFolder folder_;
  std::map<Input, Row> seen_;
  std::vector<Tokens> history_;
  std::list<Submitted> jobs_;
  std::optional<Scheduler> scheduler_;
  Statistics totals_;
};

EngineParts fake_model(const MemoryPlan& plan) {
  EngineParts model = fake_parts(plan, 0, kLimits);
  model.strengths = {1};
  return model;
}

// LAMINA_TEST_SEEDS asks for a longer search.
uint32_t seed_count(uint32_t usual) {
  return std::stoul(environment("LAMINA_TEST_SEEDS").value_or(std::to_string(usual)));
}

TEST(Property, HoldsForEveryKindOfMemory) {
  for (const auto& [name, plan] : kinds_of_memory()) {
    Statistics totals;
    for (uint32_t seed = 0; seed < seed_count(3); ++seed) {
      const EngineParts model = fake_model(plan);
      Statistics statistics;
      ASSERT_NO_THROW(statistics = Trial(model, seed).run(200)) << name << ", seed " << seed;
      EXPECT_EQ(fake_in(model).live_bytes, 0) << name;
      totals.pauses += statistics.pauses;
      totals.cached_tokens += statistics.cached_tokens;
    }
    // The mix has to reach the hard cases. Only pages that last can outgrow a pool.
    EXPECT_TRUE(totals.cached_tokens > 1000 || name == "none") << name;
    EXPECT_TRUE(totals.pauses > 0 || lasting_page_bytes(plan) == 0) << name;
  }
}

TEST(Property, CatchesPlantedFaults) {
  using Fault = FakeBackend::Fault;
  for (const Fault fault : {Fault::copy_is_skipped, Fault::copy_is_shared, Fault::load_is_skipped}) {
    for (const char* name : {"full", "window", "recurrent"}) {
      const EngineParts model = fake_model(plan_named(name));
      fake_in(model).fault = fault;
      EXPECT_THAT([&] { Trial(model, 0).run(200); },
                  testing::ThrowsMessage<std::logic_error>(testing::HasSubstr("logits differ")))
          << name << ", fault " << static_cast<int>(fault);
    }
  }
}

std::vector<std::string> small_models() {
  std::vector<std::string> kinds;
  const std::optional<std::string> folder = environment("LAMINA_TEST_MODELS");
  for (const std::string& name : folder ? names_in(*folder) : std::vector<std::string>()) {
    if (name.ends_with(".gguf") && !name.ends_with(".lora.gguf")) kinds.push_back(name);
  }
  std::ranges::sort(kinds);
  return kinds;
}

constexpr std::array<CacheTypes, 6> kCacheTypes = [] {
  using enum StorageType;
  return std::array<CacheTypes, 6>{{{f32, f32}, {f16, f16}, {bf16, bf16}, {q8_0, q8_0}, {q4_0, q4_0}, {q8_0, q4_0}}};
}();

// Only with LAMINA_TEST_MODELS, the folder of small models that `make test` makes.
class OnTheDevice : public testing::TestWithParam<std::tuple<std::string, size_t>> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OnTheDevice);
INSTANTIATE_TEST_SUITE_P(Property, OnTheDevice,
                         testing::Combine(testing::ValuesIn(small_models()),
                                          testing::Range<size_t>(0, kCacheTypes.size())));

TEST(Property, HasModelsToRunOn) {
  if (!environment("LAMINA_TEST_MODELS")) GTEST_SKIP() << "LAMINA_TEST_MODELS names no folder of small models";
  EXPECT_FALSE(small_models().empty());
}

class OnThreeRanks : public testing::TestWithParam<std::string> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OnThreeRanks);
INSTANTIATE_TEST_SUITE_P(Property, OnThreeRanks, testing::ValuesIn(small_models()));

TEST_P(OnThreeRanks, Holds) {
  LocalCluster ranks(3);
  ModelOptions options{.path = std::filesystem::path(*environment("LAMINA_TEST_MODELS")) / GetParam(),
                       .context = kLimits.context,
                       .cluster = &ranks.leader(),
                       .step_tokens = kLimits.tokens};
  const auto lora = std::filesystem::path(options.path).replace_extension(".lora.gguf");
  if (is_present(lora)) options.adapters.push_back({.path = lora});
  const EngineParts model = load(make_blueprint(options));
  for (uint32_t seed = 0; seed < seed_count(1); ++seed) ASSERT_NO_THROW(Trial(model, seed).run(40)) << "seed " << seed;
}

TEST_P(OnTheDevice, Holds) {
  const auto& [name, types_index] = GetParam();
  const CacheTypes types = kCacheTypes[types_index];
  if (name.starts_with("latent") && types.keys != types.values) GTEST_SKIP() << "its values are its keys";
  ModelOptions options{.path = std::filesystem::path(*environment("LAMINA_TEST_MODELS")) / name,
                       .context = kLimits.context,
                       .key_type = types.keys,
                       .value_type = types.values,
                       .device = tests_gpu() ? Device::cuda : Device::cpu,
                       .gpus = {.deterministic = true},
                       .threads = 1,
                       .step_tokens = kLimits.tokens};
  const auto lora = std::filesystem::path(options.path).replace_extension(".lora.gguf");
  if (is_present(lora)) options.adapters.push_back({.path = lora});
  const std::vector<std::string> all = small_models();
  Blueprint blueprint = make_blueprint(options);
  blueprint.pool_bytes = blueprint.sequence_bytes;  // so that on a GPU slabs move to the host and back
  const EngineParts model = load(blueprint);
  const uint32_t first =
      seed_count(1) * (kCacheTypes.size() * (std::ranges::find(all, name) - all.begin()) + types_index);
  for (uint32_t seed = first; seed < first + seed_count(1); ++seed) {
    ASSERT_NO_THROW(Trial(model, seed).run(80)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace lamina
