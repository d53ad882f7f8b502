#pragma once

#include <functional>
#include <memory>
#include <string>

#include "engine/job_handle.h"
#include "engine/parts.h"
#include "engine/statistics.h"

namespace lamina {

// What an engine announces at its start.
struct EngineInfo {
  std::string device;
  size_t context = 0;        // the longest sequence, which the pool may limit
  std::string or_make_room;  // for a longer one: see EngineParts
  size_t vocabulary_size = 0;
  size_t output_width = 0;
  Purpose purpose;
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
