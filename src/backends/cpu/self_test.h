#pragma once

#include <vector>

#include "backends/cpu/kernels/kernels.h"

namespace lamina::cpu {

// The bits that the kernels compute from fixed inputs, in a few milliseconds. All instruction sets must agree on them.
std::vector<uint32_t> fingerprint(const Kernels& kernels);

}  // namespace lamina::cpu
