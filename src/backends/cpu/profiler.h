#pragma once

#include "backends/cpu/stages/stage.h"

namespace lamina::cpu {

class StageProfiler final : public Profiler {
 public:
  StageProfiler(const Graph& graph, std::span<const Phase> phases, const LimitKernels& kernels, ThreadPool& pool);

  // Runs the stage of the phase at `index`, and times it if a profile is being taken.
  void run(size_t index, Stage& stage, const Workshop& workshop);

  void start() override { times_.assign(names_.size(), {}); }
  std::vector<OpTime> finish() override;
  Effort limits() override;

 private:
  LimitKernels kernels_;
  ThreadPool& pool_;
  std::vector<std::string> names_;  // by phase
  std::vector<OpTime> times_;       // the same; empty unless a profile is being taken
};

}  // namespace lamina::cpu
