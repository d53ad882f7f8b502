#include "cli/generation/streaming.h"

#include "base/byte_size.h"
#include "base/error.h"
#include "base/signals.h"
#include "cli/io/console.h"
#include "cli/io/status_line.h"

namespace lamina::cli {
namespace {

constexpr std::chrono::milliseconds kInterruptLatency{20};

std::string describe_speed(size_t tokens, double seconds) {
  return tokens > 0 && seconds > 0 ? fmt::format(", {:.1f}/s", static_cast<double>(tokens) / seconds) : "";
}

// Shows the events of one reply.
class ReplyView {
 public:
  explicit ReplyView(size_t max_tokens) : max_tokens_(max_tokens) {}

  std::string take_text() { return std::move(text_); }

  void operator()(const event::Progress& progress) {
    if (!text_.empty()) return;  // it would draw over the reply
    status_.update(static_cast<double>(progress.done) / static_cast<double>(progress.total),
                   fmt::format("reading {} tokens", progress.total));
  }

  void operator()(const event::Generated& generated) {
    status_.clear();
    print(generated.text);
    text_ += generated.text;
  }

  void operator()(const event::Shifted& shifted) { shifted_ = shifted; }
  void operator()(const event::Rows&) {}

  void operator()(const event::Finished& end) {
    using Reason = event::Finished::Reason;
    status_.clear();
    if (!text_.empty() && !text_.ends_with('\n')) print("\n");
    if (end.reason == Reason::error) throw Error(end.error);
    if (shifted_)
      note(fmt::format("[context shift: kept the first {} tokens, dropped {}]", shifted_->kept, shifted_->dropped));
    if (end.reason == Reason::length && end.generated_tokens < max_tokens_) {
      note("[the context is full; raise -c, or use --context-shift]");
    }
    if (end.reason == Reason::cancelled && end.generated_tokens == 0) return note("[interrupted]");
    const char* ending = end.reason == Reason::cancelled ? ", interrupted"
                         : end.reason == Reason::length  ? ", cut off"
                                                         : "";
    // The first token comes from the prompt's last step.
    note(fmt::format("[prompt: {} tokens, {} cached{}; reply: {} tokens{}{}]", end.prompt_tokens, end.cached_tokens,
                     describe_speed(end.prompt_tokens - end.cached_tokens, end.prompt_seconds), end.generated_tokens,
                     describe_speed(std::max<size_t>(end.generated_tokens, 1) - 1, end.generate_seconds), ending));
  }

 private:
  size_t max_tokens_;
  StatusLine status_;
  std::string text_;
  std::optional<event::Shifted> shifted_;
};

}  // namespace

void announce(const EngineInfo& info) {
  note(fmt::format("[{}; context {}; memory up to {}: weights {}, cache {}]", info.device, info.context,
                   byte_size(info.total_bytes()), byte_size(info.weight_bytes), byte_size(info.pool_bytes)));
}

Reply stream_reply(Engine& engine, GenerateJob job) {
  const InterruptWatch interrupts;
  ReplyView view(job.max_tokens);
  JobHandle handle = engine.submit(std::move(job));
  bool interrupted = false;
  while (!handle.done()) {
    if (const std::optional<Event> event = handle.next(kInterruptLatency)) std::visit(view, *event);
    if (interrupts.take()) {
      interrupted = true;
      handle.cancel();
    }
  }
  return {view.take_text(), interrupted};
}

}  // namespace lamina::cli
