// Prints what one build of the kernels computes, so that two kinds of processor can be compared.
#include <cstdio>

#include "backends/cpu/kernels/table.h"
#include "backends/cpu/self_test.h"

int main() {
  using namespace lamina::cpu;
  for (const uint32_t bits : fingerprint(LAMINA_ISA::kernels(), Scrutiny::thorough)) std::printf("%08x\n", bits);
}
