// Replays a day of chatting on each kind of memory, and counts the tokens computed against those never seen before.
// Arguments name model files to replay it on; without any it uses stand-ins that do no arithmetic.
#include <fmt/core.h>

#include <random>

#include "engine/load.h"
#include "support/jobs.h"
#include "support/scratch_folder.h"

namespace lamina {
namespace {

constexpr StepLimits kLimits{.tokens = 512, .outputs = 64, .context = 8192};
constexpr double kMostComputedPerNew = 1.05;
constexpr double kLeastReusedAfterRestart = 0.95;

struct Chat {
  Tokens system;
  bool reasons = false;         // replies start with reasoning, which the template leaves out of later prompts
  std::vector<Tokens> history;  // questions and answers in turn
};

class Day {
 public:
  explicit Day(EngineParts parts) : scheduler_(std::move(parts)) {}

  void live() {
    const Tokens system = text(1500, 1501);
    Chat main{system};
    for (size_t turn = 0; turn < 10; ++turn) {
      ask(main);
      if (turn % 3 == 0) side_request(main);
      if (turn % 4 == 1) regenerate(main);
      if (turn % 4 == 2) edit(main, turn);
    }
    for (int count = 0; count < 3; ++count) {
      Chat other{system};
      ask(other);
      ask(other);
    }
    ask(main);
    edit(main, 2);
    ask(main);

    Chat thoughtful{system, true};
    for (size_t turn = 0; turn < 6; ++turn) {
      ask(thoughtful);
      if (turn == 3) regenerate(thoughtful);
    }
    ask(main);
  }

  size_t computed() const { return scheduler_.statistics().computed_tokens; }
  size_t never_seen() const { return seen_.size(); }
  const GenerateJob& last_job() const { return last_job_; }

 private:
  enum Marker : Token { kStart, kEnd, kNewline, kSystem, kUser, kAssistant, kThink };

  Tokens text(size_t least, size_t most) { return random_tokens(random_, least + random_() % (most - least), 64); }

  void ask(Chat& chat) {
    chat.history.push_back(text(20, 120));
    answer(chat);
  }

  void regenerate(Chat& chat) {
    chat.history.pop_back();
    answer(chat);
  }

  // Keeps the first half of a question.
  void edit(Chat& chat, size_t turn) {
    chat.history.resize(2 * turn + 1);
    chat.history.back() = first(chat.history.back(), chat.history.back().size() / 2) + text(10, 60);
    answer(chat);
  }

  // As front ends make them: suggestions on top of the chat, and a title from a prompt of its own.
  void side_request(Chat chat) {
    ask(chat);
    Chat title{text(40, 41), false, {chat.history.front()}};
    answer(title);
  }

  void answer(Chat& chat) {
    GenerateJob job{.sampling = {.seed = random_()}, .max_tokens = 60 + random_() % 140};
    const auto add = [&](Token role, const Tokens& content) {
      job.boundaries.push_back(job.prompt.size());
      job.prompt = job.prompt + Tokens{kStart, role, kNewline} + content;
    };
    add(kSystem, chat.system + Tokens{kEnd, kNewline});
    for (size_t index = 0; index < chat.history.size(); ++index) {
      add(index % 2 == 0 ? kUser : kAssistant, chat.history[index] + Tokens{kEnd, kNewline});
    }
    add(kAssistant, chat.reasons ? Tokens{kThink, kNewline} : Tokens{});

    const Tokens reply = complete(scheduler_, job).tokens();
    note_seen(job.prompt + first(reply, reply.size() - 1));  // a reply's last token is not computed
    chat.history.emplace_back(reply.begin() + (chat.reasons ? reply.size() / 2 : 0), reply.end());
    last_job_ = job;
  }

  void note_seen(const Tokens& tokens) {
    size_t prefix = 0;
    for (const Token token : tokens) prefix = seen_.try_emplace({prefix, token}, seen_.size() + 1).first->second;
  }

  Scheduler scheduler_;
  std::mt19937 random_;
  std::map<std::pair<size_t, Token>, size_t> seen_;  // numbers every prefix, by the one before it and its last token
  GenerateJob last_job_;
};

using Maker = std::function<EngineParts()>;

double computed_per_new(Day& day) {
  day.live();
  return static_cast<double>(day.computed()) / static_cast<double>(day.never_seen());
}

bool report(const std::string& name, const Maker& make) {
  Day roomy(make());
  const double ratio = computed_per_new(roomy);

  EngineParts parts = make();
  parts.pool_bytes =
      sequence_bytes(parts.plan, kLimits.context, kLimits.tokens) + 8 * snapshot_bytes(parts.plan, 0, 4096);
  Day cramped(std::move(parts));
  const double cramped_ratio = computed_per_new(cramped);

  const ScratchFolder folder;
  double reused = 0;
  for (int life = 0; life < 2; ++life) {
    parts = make();
    parts.cache_folder = folder.path();
    Scheduler scheduler(std::move(parts));
    const event::Finished finished = complete(scheduler, roomy.last_job()).finished();
    reused = static_cast<double>(finished.cached_tokens) / static_cast<double>(finished.prompt_tokens);
  }
  fmt::print("{:<20} {:>10} {:>9} {:>7.3f} {:>11.3f} {:>13.1f}%\n", name, roomy.never_seen(), roomy.computed(), ratio,
             cramped_ratio, 100 * reused);
  return ratio <= kMostComputedPerNew && reused >= kLeastReusedAfterRestart;
}

bool report_all(std::span<char*> paths) {
  fmt::print("{:<20} {:>10} {:>9} {:>7} {:>11} {:>14}\n", "memory", "never seen", "computed", "ratio", "small pool",
             "after restart");
  bool passes = true;
  for (const std::filesystem::path path : paths) {
    passes &= report(path.stem(), [&] { return load(make_blueprint({.path = path, .context = kLimits.context})); });
  }
  for (const KindOfMemory& kind : kinds_of_memory(512, 16)) {
    if (!paths.empty() || kind.name == "none") continue;
    passes &= report(kind.name, [&] { return fake_parts(kind.plan, size_t{1} << 30, kLimits); });
  }
  return passes;
}

}  // namespace
}  // namespace lamina

int main(int count, char** arguments) try {
  return lamina::report_all({arguments + 1, arguments + count}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
