#pragma once

#include <immintrin.h>

// AVX-512 with VNNI. See native.h.
namespace lamina::cpu::LAMINA_ISA::native {

inline constexpr size_t kRegisterLanes = 16;
inline constexpr size_t kRegisters = 32;
inline constexpr bool kSplitSums = false;
inline constexpr bool kSignedWeights = false;

using Floats = float __attribute__((vector_size(64)));
using Ints = int32_t __attribute__((vector_size(64)));

LAMINA_INLINE Floats fused(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

// The masked forms are the same instructions; GCC 12 warns falsely about the plain ones.
inline constexpr __mmask16 kAllLanes = 0xFFFF;

LAMINA_INLINE __m256i load_half(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
LAMINA_INLINE Floats widen_halves(const uint16_t* from) { return _mm512_maskz_cvtph_ps(kAllLanes, load_half(from)); }
LAMINA_INLINE Ints widen_words(const uint16_t* from) {
  return Ints(_mm512_maskz_cvtepu16_epi32(kAllLanes, load_half(from)));
}
LAMINA_INLINE Ints widen_bytes(const int8_t* from) {
  return Ints(_mm512_maskz_cvtepi8_epi32(kAllLanes, _mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

LAMINA_INLINE Ints dot_words(Ints sums, Ints a, Ints b) {
  return Ints(_mm512_dpwssd_epi32(__m512i(sums), __m512i(a), __m512i(b)));
}

// GCC 12 would broadcast in an instruction of its own, which costs a seventh of the speed on a busy core.
using Word [[gnu::may_alias, gnu::aligned(1)]] = int32_t;

LAMINA_INLINE Ints dot_words(Ints sums, Ints a, const void* two) {
  asm("vpdpwssd %2%{1to16%}, %1, %0" : "+v"(sums) : "v"(a), "m"(*static_cast<const Word*>(two)));
  return sums;
}
LAMINA_INLINE Ints dot_bytes(Ints sums, Ints weights, const void* four) {
  asm("vpdpbusd %2%{1to16%}, %1, %0" : "+v"(sums) : "v"(weights), "m"(*static_cast<const Word*>(four)));
  return sums;
}

LAMINA_INLINE Ints byte_as_factor(Ints bytes, int index) { return bytes << (24 - 8 * index) >> 24; }

LAMINA_INLINE Ints look_up_bytes(const uint8_t* table, Ints indices) {
  const __m128i levels = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table));
  return Ints(_mm512_shuffle_epi8(_mm512_maskz_broadcast_i32x4(kAllLanes, levels), __m512i(indices)));
}

// Each lane takes the two 16-bit words that hold its index.
template <size_t kBits>
LAMINA_INLINE Ints gather(const uint32_t* table, const uint8_t* indices, size_t /*first*/) {
  constexpr Ints kStarts = Ints{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * int{kBits};
  const __m512i words = _mm512_maskz_loadu_epi32(0xFF, indices);
  const auto pairs = Ints(_mm512_permutexvar_epi16(__m512i((kStarts >> 4) * 0x10001 + 0x10000), words));
  const Ints lanes = pairs >> (kStarts & 15) & ((1 << kBits) - 1);
  return Ints(_mm512_mask_i32gather_epi32(__m512i{}, kAllLanes, __m512i(lanes), table, 4));
}

LAMINA_INLINE Ints pinned(Ints value) {
  asm volatile("" : "+v"(value));
  return value;
}

}  // namespace lamina::cpu::LAMINA_ISA::native
