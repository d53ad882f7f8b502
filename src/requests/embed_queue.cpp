#include "requests/embed_queue.h"

#include <utility>

#include "requests/request_error.h"

namespace lamina {
namespace {

// Enough to fill the steps, and few enough that another request does not wait behind thousands.
constexpr size_t kJobsAtOnce = 96;

}  // namespace

EmbedQueue::EmbedQueue(Watcher watcher, size_t inputs, Submit submit)
    : watcher_(std::move(watcher)), inputs_(inputs), submit_(std::move(submit)) {
  fill();
}

void EmbedQueue::fill() {
  while (submitted_ < inputs_ && running_.size() < kJobsAtOnce)
    running_.push_back(submit_(submitted_++, watcher_.on_event));
}

std::optional<Embedded> EmbedQueue::next(std::chrono::milliseconds patience) {
  if (running_.empty()) return std::nullopt;
  while (const std::optional<Event> event = running_.front().next(std::exchange(patience, {}))) {
    if (const auto* rows = std::get_if<event::Rows>(&*event)) {
      partial_.width = rows->width;
      partial_.values.insert(partial_.values.end(), rows->values.begin(), rows->values.end());
    } else if (const auto* finished = std::get_if<event::Finished>(&*event)) {
      if (!finished->error.empty()) throw JobFailure(*finished);
      partial_.tokens = finished->prompt_tokens;
      running_.pop_front();
      fill();
      return std::exchange(partial_, {});
    }
  }
  return std::nullopt;
}

std::vector<Embedded> EmbedQueue::rest() {
  std::vector<Embedded> results;
  while (!running_.empty()) {
    watcher_.keep_waiting();
    if (std::optional<Embedded> result = next(Watcher::kCheckInterval)) results.push_back(std::move(*result));
  }
  return results;
}

}  // namespace lamina
