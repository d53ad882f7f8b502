#pragma once

#include <arm_neon.h>

// NEON with the dot product: Armv8.2 and later. See native.h.
namespace lamina::cpu::LAMINA_ISA::native {

inline constexpr size_t kRegisterLanes = 4;
inline constexpr size_t kRegisters = 32;
inline constexpr bool kSplitSums = false;
inline constexpr bool kSignedWeights = true;

using Floats = float __attribute__((vector_size(16)));
using Ints = int32_t __attribute__((vector_size(16)));

LAMINA_INLINE Floats fused(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

LAMINA_INLINE Floats widen_halves(const uint16_t* from) { return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from))); }
LAMINA_INLINE Ints widen_words(const uint16_t* from) { return Ints(vmovl_u16(vld1_u16(from))); }
LAMINA_INLINE Ints widen_bytes(const int8_t* from) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(read<uint32_t>(from)))));
}

LAMINA_INLINE Ints dot_words(Ints sums, Ints a, Ints b) {
  const int32x4_t low = vmull_s16(vget_low_s16(int16x8_t(a)), vget_low_s16(int16x8_t(b)));
  return sums + vpaddq_s32(low, vmull_high_s16(int16x8_t(a), int16x8_t(b)));
}
LAMINA_INLINE Ints dot_words(Ints sums, Ints a, const void* two) {
  return dot_words(sums, a, vdupq_n_s32(read<int32_t>(two)));
}

// The indexed form takes its bytes from a plain load, where a broadcast would occupy a vector pipe.
LAMINA_INLINE Ints dot_bytes(Ints sums, Ints weights, const void* four) {
  asm("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(weights), "w"(read<float>(four)));
  return sums;
}

LAMINA_INLINE Ints byte_as_factor(Ints bytes, int index) { return bytes << (24 - 8 * index) >> 24; }

LAMINA_INLINE Ints look_up_bytes(const uint8_t* table, Ints indices) {
  return Ints(vqtbl1q_u8(vld1q_u8(table), uint8x16_t(indices)));
}

template <size_t kBits>
LAMINA_INLINE Ints gather(const uint32_t* table, const uint8_t* indices, size_t first) {
  const uint64_t word = read<uint64_t>(indices + first * kBits / 8) >> first * kBits % 8;
  const auto entry = [&](size_t lane) { return static_cast<int32_t>(table[(word >> lane * kBits) % (1 << kBits)]); };
  return Ints{entry(0), entry(1), entry(2), entry(3)};
}

LAMINA_INLINE Ints pinned(Ints value) {
  asm volatile("" : "+w"(value));
  return value;
}

}  // namespace lamina::cpu::LAMINA_ISA::native
