#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

// The few operations on one register that the compiler's vector types cannot express. Each instruction set gives:
//
//   kRegisterLanes, kRegisters
//   fused(a, b, c)           a * b + c, rounded once
//   widen_halves(p)          f16 to float
//   widen_words(p)           uint16 to int32
//   widen_bytes(p)           int8 to int32
//   dot_words(sums, a, b)    in each lane, two products of int16, added to `sums`
//   dot_words(sums, a, p)    the same with the two int16 at p
//   dot_bytes(sums, w, p)    in each lane, the products of four uint8 and the four int8 at p, added to `sums`
//   kSignedWeights           whether those are int8 instead. Below 128 it makes no difference
//   kSplitSums               whether a lane of those sums is two int16, with two products each, and not one int32
//   byte_as_factor(v, i)     byte i of each lane, sign-extended to fill the lane, or each half of it if sums are split
//   look_up_bytes(t, v)      t[b] for each byte b of v, which is below 16
//   gather<kBits>(t, p, k)   t[i] for the indices i from the k-th on, of those packed at p. Up to 32 bytes are read
//   pinned(v)                v, finished at this point of the program
//
// The build names the namespace, so that no function of one set can stand in for another's.
#ifndef LAMINA_ISA
#define LAMINA_ISA portable
#endif

#define LAMINA_INLINE [[gnu::always_inline]] inline
#define LAMINA_UNROLL _Pragma("GCC unroll 64")
#define LAMINA_LOOP _Pragma("GCC unroll 1")

namespace lamina::cpu::LAMINA_ISA {

template <typename Value>
LAMINA_INLINE Value read(const void* from) {
  Value value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

}  // namespace lamina::cpu::LAMINA_ISA

#if defined(LAMINA_AVX512)
#include "backends/cpu/kernels/simd/avx512.h"
#elif defined(LAMINA_AVX2)
#include "backends/cpu/kernels/simd/avx2.h"
#elif defined(LAMINA_NEON)
#include "backends/cpu/kernels/simd/neon.h"
#else
#include "backends/cpu/kernels/simd/portable.h"
#endif
