#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/jobs.h"
#include "engine/parts.h"
#include "engine/statistics.h"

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

  // Within a step, each choice that is still going ends with Reason::cancelled. Its work stays in the cache.
  void cancel();

 private:
  std::shared_ptr<Channel> channel_;
};

// What an engine announces at its start.
struct EngineInfo {
  std::string device;
  size_t context = 0;
  size_t vocabulary_size = 0;
  size_t weight_bytes = 0;
  size_t working_bytes = 0;
  size_t pool_bytes = 0;

  size_t total_bytes() const { return weight_bytes + working_bytes + pool_bytes; }
};

// Runs jobs on a thread of its own. Any thread may use it.
class Engine {
 public:
  explicit Engine(EngineParts parts);
  ~Engine();  // cancels all jobs and completes the disk cache

  // A job that could not run even alone is an Error here. `on_event` is called from the engine's thread when an event
  // arrives and none was waiting, so read until there is none. It must neither block nor throw.
  JobHandle submit(Job job, std::function<void()> on_event = {});

  const EngineInfo& info() const;
  Statistics statistics() const;

 private:
  struct Inner;
  std::unique_ptr<Inner> inner_;
};

}  // namespace lamina
