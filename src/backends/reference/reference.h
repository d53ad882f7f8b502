#pragma once

#include "backends/backend.h"

namespace lamina {

// The definition of each op, in plain double-precision code. Slow; the other back ends are tested against it.
std::unique_ptr<Backend> make_reference_backend(Graph graph, MemoryPlan plan);

}  // namespace lamina
