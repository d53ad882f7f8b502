#pragma once

#include "engine/engine.h"
#include "engine/scheduling/scheduler.h"
#include "support/fake_backend.h"

namespace lamina {

inline EngineParts fake_parts(const MemoryPlan& plan, size_t pool_bytes = size_t{1} << 30,
                              StepLimits limits = {.tokens = 64, .outputs = 16, .context = 2048}) {
  return {.backend = std::make_unique<FakeBackend>(plan, limits),
          .plan = plan,
          .limits = limits,
          .vocabulary_size = FakeBackend::kVocabulary,
          .pool_bytes = pool_bytes,
          .cache_folder_bytes = uint64_t{1} << 30};
}

inline FakeBackend& fake_in(const EngineParts& parts) { return static_cast<FakeBackend&>(*parts.backend); }

// A job, and all that it has said so far.
struct Transcript {
  struct Choice {
    Tokens tokens;
    std::vector<std::string> texts;
    std::vector<std::pair<size_t, event::Shifted>> shifts;  // each after so many tokens
    std::optional<event::Finished> finished;
  };

  JobHandle handle;
  std::map<size_t, Choice> choices;
  std::vector<event::Rows> rows;
  std::vector<double> prompt_logprobs;

  // True once the job has ended.
  bool read() {
    while (std::optional<Event> event = handle.next(std::chrono::milliseconds(0))) note(*event);
    return handle.done();
  }

  void note(Event& event) {
    if (auto* generated = std::get_if<event::Generated>(&event)) {
      choices[generated->choice].tokens.push_back(generated->token);
      choices[generated->choice].texts.push_back(std::move(generated->text));
    } else if (const auto* shifted = std::get_if<event::Shifted>(&event)) {
      choices[shifted->choice].shifts.emplace_back(choices[shifted->choice].tokens.size(), *shifted);
    } else if (auto* more = std::get_if<event::Rows>(&event)) {
      rows.push_back(std::move(*more));
    } else if (const auto* scored = std::get_if<event::Scored>(&event)) {
      for (const Likelihood& one : scored->likelihoods) prompt_logprobs.push_back(one.actual.logprob);
    } else if (const auto* finished = std::get_if<event::Finished>(&event)) {
      choices[finished->choice].finished = *finished;
    }
  }

  const Tokens& tokens(size_t choice = 0) { return choices[choice].tokens; }
  const event::Finished& finished(size_t choice = 0) { return choices[choice].finished.value(); }
};

inline Transcript& complete(Scheduler& scheduler, Transcript& transcript) {
  while (!transcript.read()) {
    if (!scheduler.step() && !transcript.read()) throw std::logic_error("the scheduler is idle with a job unfinished");
  }
  return transcript;
}

inline Transcript complete(Scheduler& scheduler, Job job) {
  Transcript transcript{scheduler.submit(std::move(job))};
  return std::move(complete(scheduler, transcript));
}

inline Transcript await(Engine& engine, Job job) {
  Transcript transcript{engine.submit(std::move(job))};
  while (std::optional<Event> event = transcript.handle.next()) transcript.note(*event);
  return transcript;
}

}  // namespace lamina
