#pragma once

#include "engine/parts.h"

namespace lamina {

// Each stream reads `depth` tokens untimed, then `prompt` tokens, then `generate` tokens one by one.
struct Workload {
  size_t depth = 0;
  size_t prompt = 0;
  size_t generate = 0;
  size_t streams = 1;
  bool is_profiled = false;
};

struct Timing {
  double prompt_seconds = 0;  // for all streams
  double generate_seconds = 0;
  std::vector<OpTime> profile;  // of both
};

// An Error if the back end has none.
Profiler& profiler_of(const EngineParts& parts);

// An Error for work that such a model cannot do.
void check_workload(const MemoryPlan& plan, const Workload& workload);

// Times the back end on random tokens, without sampling or reuse. Logits are computed for the last token of a prompt
// and for each generated one. The caller warms up. Work beyond the context or the pool is an Error.
Timing measure(const EngineParts& parts, const Workload& workload);

}  // namespace lamina
