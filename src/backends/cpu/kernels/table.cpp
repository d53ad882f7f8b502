#include "backends/cpu/kernels/table.h"

namespace lamina::cpu::LAMINA_ISA {

Kernels kernels() { return {product_kernels, attention_kernels(), row_kernels(), scan_kernels()}; }

}  // namespace lamina::cpu::LAMINA_ISA
