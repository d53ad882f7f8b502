#pragma once

#include "base/half.h"

// Plain C++ on four lanes, for any processor. See native.h.
namespace lamina::cpu::LAMINA_ISA::native {

inline constexpr size_t kRegisterLanes = 4;
inline constexpr size_t kRegisters = 16;
inline constexpr bool kSplitSums = false;

using Floats = float __attribute__((vector_size(16)));
using Ints = int32_t __attribute__((vector_size(16)));

[[gnu::noinline]] inline Floats fused(Floats a, Floats b, Floats c) {
  for (size_t i = 0; i < kRegisterLanes; ++i) c[i] = __builtin_fmaf(a[i], b[i], c[i]);
  return c;
}

[[gnu::noinline]] inline Floats widen_halves(const uint16_t* from) {
  return Floats{from_f16(from[0]), from_f16(from[1]), from_f16(from[2]), from_f16(from[3])};
}
LAMINA_INLINE Ints widen_words(const uint16_t* from) { return Ints{from[0], from[1], from[2], from[3]}; }
LAMINA_INLINE Ints widen_bytes(const int8_t* from) { return Ints{from[0], from[1], from[2], from[3]}; }

LAMINA_INLINE Ints dot_words(Ints a, Ints b) { return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16); }

// A product of two bytes fits 16 bits, where every processor multiplies quickly.
[[gnu::noinline]] inline Ints dot_bytes(Ints sums, Ints unsigned_bytes, Ints signed_bytes) {
  using Words = int16_t __attribute__((vector_size(16)));
  const auto even = Ints((Words(unsigned_bytes) & 255) * (Words(signed_bytes) << 8 >> 8));
  const auto odd = Ints((Words(unsigned_bytes) >> 8 & 255) * (Words(signed_bytes) >> 8));
  return sums + (even << 16 >> 16) + (even >> 16) + (odd << 16 >> 16) + (odd >> 16);
}

LAMINA_INLINE Ints byte_as_factor(Ints bytes, int index) { return bytes << (24 - 8 * index) >> 24; }

LAMINA_INLINE Ints pinned(Ints value) { return value; }

}  // namespace lamina::cpu::LAMINA_ISA::native
