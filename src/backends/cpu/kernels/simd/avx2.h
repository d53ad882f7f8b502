#pragma once

#include <immintrin.h>

// AVX2 with FMA and F16C, with or without AVX-VNNI. See native.h.
namespace lamina::cpu::LAMINA_ISA::native {

inline constexpr size_t kRegisterLanes = 8;
inline constexpr size_t kRegisters = 16;
inline constexpr bool kSignedWeights = false;

using Floats = float __attribute__((vector_size(32)));
using Ints = int32_t __attribute__((vector_size(32)));

LAMINA_INLINE Floats fused(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

LAMINA_INLINE __m128i load_half(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
LAMINA_INLINE Floats widen_halves(const uint16_t* from) { return _mm256_cvtph_ps(load_half(from)); }
LAMINA_INLINE Ints widen_words(const uint16_t* from) { return Ints(_mm256_cvtepu16_epi32(load_half(from))); }
LAMINA_INLINE Ints widen_bytes(const int8_t* from) { return Ints(_mm256_cvtepi8_epi32(_mm_loadu_si64(from))); }

LAMINA_INLINE __m256i spread_word(const void* word) { return _mm256_set1_epi32(read<int32_t>(word)); }

#if defined(__AVXVNNI__)
inline constexpr bool kSplitSums = false;

LAMINA_INLINE Ints dot_words(Ints sums, Ints a, Ints b) {
  return Ints(_mm256_dpwssd_avx_epi32(__m256i(sums), __m256i(a), __m256i(b)));
}

LAMINA_INLINE Ints dot_bytes(Ints sums, Ints weights, const void* four) {
  return Ints(_mm256_dpbusd_avx_epi32(__m256i(sums), __m256i(weights), spread_word(four)));
}

LAMINA_INLINE Ints byte_as_factor(Ints bytes, int index) { return bytes << (24 - 8 * index) >> 24; }
#else
inline constexpr bool kSplitSums = true;

LAMINA_INLINE Ints dot_words(Ints sums, Ints a, Ints b) {
  return sums + Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
}

LAMINA_INLINE Ints dot_bytes(Ints sums, Ints weights, const void* four) {
  return Ints(_mm256_add_epi16(__m256i(sums), _mm256_maddubs_epi16(__m256i(weights), spread_word(four))));
}

LAMINA_INLINE Ints byte_as_factor(Ints bytes, int index) {
  const Ints sources = (Ints{0, 4, 8, 12, 0, 4, 8, 12} + index) * 0x01010101;
  return Ints(_mm256_srai_epi16(_mm256_shuffle_epi8(__m256i(bytes), __m256i(sources)), 8));
}
#endif

LAMINA_INLINE Ints dot_words(Ints sums, Ints a, const void* two) { return dot_words(sums, a, Ints(spread_word(two))); }

LAMINA_INLINE Ints look_up_bytes(const uint8_t* table, Ints indices) {
  return Ints(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_half(table)), __m256i(indices)));
}

// The gather instruction is microcoded on Zen, and on Intel's processors that are patched against Downfall. Here the
// scalar units cut out the indices, a broadcast from memory is only a load, and any pipe can blend.
template <size_t kBits>
LAMINA_INLINE Ints gather(const uint32_t* table, const uint8_t* indices, size_t first) {
  const auto entry = [&](size_t lane) {
    const size_t start = (first + lane / 4 * 4) * kBits;
    const auto word = read<uint64_t>(indices + start / 8);
    return _mm256_set1_epi32(static_cast<int32_t>(table[(word >> (start % 8 + lane % 4 * kBits)) % (1 << kBits)]));
  };
  const auto two = [&](size_t lane) { return _mm256_blend_epi32(entry(lane), entry(lane + 1), 0xAA); };
  const auto four = [&](size_t lane) { return _mm256_blend_epi32(two(lane), two(lane + 2), 0xCC); };
  return Ints(_mm256_blend_epi32(four(0), four(4), 0xF0));
}

// Makes the compiler finish `value` here. GCC would regroup a chain of integer sums into a tree, and spill it,
// and would move all of a block's prefetches to its start.
LAMINA_INLINE Ints pinned(Ints value) {
  asm volatile("" : "+x"(value));
  return value;
}

}  // namespace lamina::cpu::LAMINA_ISA::native
