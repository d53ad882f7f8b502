#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "engine/jobs.h"

namespace lamina {

class Channel;

// The reader's end of a job. Any thread may use it, and it may outlive the engine. Destroying it cancels the job.
// A job whose events are not read stands still after a bounded number of them, and others go on.
class JobHandle {
 public:
  explicit JobHandle(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}
  JobHandle(JobHandle&&) noexcept = default;
  JobHandle& operator=(JobHandle&& other) noexcept;
  ~JobHandle();

  // Waits for the next event. Nothing once every choice's Finished has been read.
  std::optional<Event> next();
  // Nothing also when the time is up; done() tells the two apart.
  std::optional<Event> next(std::chrono::milliseconds patience);
  bool done() const;

  // Within a step, that choice, or each that is still going, ends with Reason::cancelled. Its work stays in the cache.
  void cancel(std::optional<size_t> choice = {});

 private:
  std::shared_ptr<Channel> channel_;
};

}  // namespace lamina
