#pragma once

#include <vector>

#include "backends/cpu/kernels/kernels.h"

namespace lamina::cpu {

// A quick one takes a few milliseconds. A thorough one tries each size of tile.
enum class Scrutiny { quick, thorough };

// The bits that the kernels compute from fixed inputs. All instruction sets must agree on them.
std::vector<uint32_t> fingerprint(const Kernels& kernels, Scrutiny scrutiny = Scrutiny::quick);

}  // namespace lamina::cpu
