#pragma once

#include <span>

#include "engine/engine.h"

namespace lamina::cli {

// The output rows of an EvaluateJob, one at a time. The engine runs only a little ahead, so memory stays bounded.
class RowStream {
 public:
  RowStream(Engine& engine, EvaluateJob job) : job_(engine.submit(std::move(job))) {}

  // Lasts until the next call. Call it once for each row that the job asked for.
  std::span<const float> next();

 private:
  JobHandle job_;
  event::Rows rows_;
  size_t offset_ = 0;
};

}  // namespace lamina::cli
