#pragma once

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/simd/native.h"

// The parts of one instruction set's table, each defined in the file of its name.
namespace lamina::cpu::LAMINA_ISA {

ProductKernels product_kernels(StorageType type);
AttentionKernels attention_kernels();
RowKernels row_kernels();
ScanKernels scan_kernels();

Kernels kernels();

}  // namespace lamina::cpu::LAMINA_ISA
