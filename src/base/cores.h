#pragma once

#include <cstddef>

namespace lamina {

// How many threads can compute at once: the physical cores in this process's affinity mask, within its cgroup's quota.
size_t usable_cores();

}  // namespace lamina
