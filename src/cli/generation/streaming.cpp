#include "cli/generation/streaming.h"

#include "base/byte_size.h"
#include "base/error.h"
#include "base/signals.h"
#include "cli/generation/draft_view.h"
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
  ReplyView(Reply& reply, size_t max_tokens, const EngineInfo& info)
      : reply_(reply), max_tokens_(max_tokens), info_(info) {
    if (is_diffusion() && DraftView::is_possible()) draft_.emplace();
  }

  void operator()(const event::Progress& progress) {
    if (!reply_.text.empty()) return;  // it would draw over the reply
    status_.update(static_cast<double>(progress.done) / static_cast<double>(progress.total),
                   fmt::format("reading {} tokens", progress.total));
  }

  void operator()(const event::Generated& generated) {
    status_.clear();
    ++reply_.tokens;
    reply_.text += generated.text;
    draft_ ? draft_->append(generated.text) : print(generated.text);
  }

  void operator()(const event::Filling& filling) {
    steps_ = filling.steps_done;
    if (draft_) return draft_->show(filling.text);
    if (!reply_.text.empty()) return;
    status_.update(static_cast<double>(steps_) / static_cast<double>(filling.steps),
                   fmt::format("filling in, {} steps at most", filling.steps));
  }

  // Within a reply the notice waits for the end, so as not to break up the text.
  void operator()(const event::Shifted& shifted) {
    shifted_ = shifted;
    if (reply_.tokens == 0) tell_of_shift();
  }

  void operator()(const event::Rows&) {}
  void operator()(const event::Scored&) {}

  void operator()(const event::Finished& end) {
    using Reason = event::Finished::Reason;
    status_.clear();
    if (draft_) draft_->finish();
    if (!reply_.text.empty() && !reply_.text.ends_with('\n')) print("\n");
    if (end.reason == Reason::error) throw Error(end.error);
    tell_of_shift();
    if (end.reason == Reason::length && end.generated_tokens < max_tokens_) tell_why_cut_off(end);
    if (end.reason == Reason::cancelled && end.generated_tokens == 0) return note("[interrupted]");
    const char* ending = end.reason == Reason::cancelled ? ", interrupted"
                         : end.reason == Reason::length  ? ", cut off"
                                                         : "";
    if (is_diffusion()) {
      return note(fmt::format("[prompt: {} tokens; reply: {} tokens in {} steps{}{}]", end.prompt_tokens,
                              end.generated_tokens, steps_,
                              describe_speed(end.generated_tokens, end.prompt_seconds + end.generate_seconds), ending));
    }
    // The first token comes from the prompt's last step.
    note(fmt::format("[prompt: {} tokens, {} cached{}; reply: {} tokens{}{}]", end.prompt_tokens, end.cached_tokens,
                     describe_speed(end.prompt_tokens - end.cached_tokens, end.prompt_seconds), end.generated_tokens,
                     describe_speed(std::max<size_t>(end.generated_tokens, 1) - 1, end.generate_seconds), ending));
  }

 private:
  bool is_diffusion() const { return info_.purpose.gives == Gives::masked_tokens; }

  void tell_why_cut_off(const event::Finished& end) const {
    if (is_diffusion() && end.prompt_tokens + end.generated_tokens < info_.context) {
      return note("[the reply has used up its length; raise -n]");
    }
    const bool can_shift = !is_diffusion() && !info_.purpose.first_token;
    note(fmt::format("[the context is full; {}{}]", can_shift ? "use --context-shift" : "shorten the prompt",
                     info_.or_make_room));
  }

  void tell_of_shift() {
    if (!shifted_) return;
    note(fmt::format("[context shift: kept the first {} tokens, dropped {}]", shifted_->kept, shifted_->dropped));
    shifted_.reset();
  }

  Reply& reply_;
  size_t max_tokens_;
  const EngineInfo& info_;
  StatusLine status_;
  std::optional<DraftView> draft_;
  size_t steps_ = 0;
  std::optional<event::Shifted> shifted_;
};

}  // namespace

void announce(const EngineInfo& info) {
  note(fmt::format("[{}; context {}; memory up to {}: weights {}, cache {}]", info.device, info.context,
                   byte_size(info.total_bytes()), byte_size(info.weight_bytes), byte_size(info.pool_bytes)));
}

Reply stream_reply(Engine& engine, GenerateJob job) {
  const InterruptWatch interrupts;
  Reply reply;
  ReplyView view(reply, job.max_tokens, engine.info());
  JobHandle handle = engine.submit(std::move(job));
  try {
    while (!handle.done()) {
      if (const std::optional<Event> event = handle.next(kInterruptLatency)) std::visit(view, *event);
      if (interrupts.take()) {
        reply.interrupted = true;
        handle.cancel();
      }
    }
  } catch (const std::exception&) {
    reply.failure = std::current_exception();
  }
  return reply;
}

}  // namespace lamina::cli
