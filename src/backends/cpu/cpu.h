#pragma once

#include "backends/backend.h"

namespace lamina {

struct CpuOptions {
  size_t threads = 0;                   // 0: one for each core that the process may use
  std::string instruction_set;          // empty: the one that LAMINA_ISA names, or else the best
  size_t most_weight_bytes = SIZE_MAX;  // in memory; weights beyond that are read from their file as steps need them
};

// Reads and packs the weights.
std::unique_ptr<Backend> make_cpu_backend(const Graph& graph, const MemoryPlan& plan, StepLimits limits,
                                          const CpuOptions& options = {});

// Those that this machine can run, the best first.
std::vector<std::string> instruction_sets();

}  // namespace lamina
