#pragma once

#include <string>

#include "backends/cpu/kernels/kernels.h"

namespace lamina::cpu {

struct InstructionSet {
  std::string name;
  Kernels kernels;
};

// The named one, or else that of LAMINA_ISA, or else the best that the processor has and that passes a short test
// against the portable kernels. Naming one that it lacks is an Error.
InstructionSet choose_instruction_set(std::string name);

}  // namespace lamina::cpu
