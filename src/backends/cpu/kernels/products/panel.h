#pragma once

#include "backends/cpu/kernels/simd/vector.h"
#include "formats/blocks.h"

// What the panels of all storage types are made of.
//
// A block of a panel is the file's block of kLanes rows, transposed in words of 32 bits,
// so it is no larger, and a word of four columns lands in its row's lane.
//
// `put` stores one row. `step(i)` gives the operand of the i-th multiplication: for integer types four bytes
// a lane, which are the weights plus kOffset. A group is the columns whose products add up before they are scaled; on
// AVX2 half of a group's products must fit 16 bits, after the offset has been taken off.
//
// A long block gives its steps through `strip(n)`, for a loop to run over: its decoder repeats after kStripColumns.
namespace lamina::cpu::LAMINA_ISA::panels {

using Words = uint32_t[kLanes];
using Halves = uint16_t[kLanes];
using Bytes = uint8_t __attribute__((vector_size(sizeof(native::Ints))));  // of one register
using Pairs = uint16_t __attribute__((vector_size(sizeof(native::Ints))));

template <size_t kCount>
LAMINA_INLINE void put_words(Words (&to)[kCount], size_t lane, const void* from) {
  for (size_t i = 0; i < kCount; ++i) to[i][lane] = read<uint32_t>(static_cast<const char*>(from) + 4 * i);
}

template <size_t kCount, typename Part>
LAMINA_INLINE uint32_t joined(Part part) {
  uint32_t word = 0;
  LAMINA_UNROLL
  for (size_t i = 0; i < kCount; ++i) word |= part(i);
  return word;
}

// From 32 columns' bits in order to bit `place(i)` of each byte for step i. The product spreads four bits over a word.
template <typename Place>
LAMINA_INLINE uint32_t spread_bits(uint32_t bits, Place place) {
  return joined<8>([&](size_t i) { return ((bits >> 4 * i & 15) * 0x00204081 & 0x01010101) << place(i); });
}
LAMINA_INLINE uint32_t spread_bits(uint32_t bits) {
  return spread_bits(bits, [](size_t i) { return i; });
}

// AVX2's product of bytes saturates on two full ones, so there a step of such weights is two 16-bit columns instead.
inline constexpr size_t kFullByteColumns = native::kSplitSums ? 2 : 4;

// x86 multiplies unsigned bytes by signed ones, and Arm two signed ones.
inline constexpr int kFullByteOffset = native::kSignedWeights ? 0 : 128;

// Four columns of full bytes, ordered so that the even bytes are one such step and the odd bytes the next.
LAMINA_INLINE uint32_t in_step_order(uint32_t quad) {
  return kFullByteColumns == 4 ? quad : (quad & 0xFF0000FF) | (quad >> 8 & 0xFF00) | (quad << 8 & 0xFF0000);
}

// The operands that stand for 16 levels.
struct Levels {
  uint8_t bytes[16] = {};

  constexpr Levels(const std::array<int8_t, 16>& levels, int offset) {
    for (size_t i = 0; i < 16; ++i) bytes[i] = static_cast<uint8_t>(levels[i] + offset);
  }
  LAMINA_INLINE Ints operator()(Ints nibbles) const { return look_up_bytes(bytes, nibbles); }
};

// In each byte, the kBits bits from `from` on, moved to `to`.
template <int kBits>
LAMINA_INLINE Ints field(const Words& words, size_t from, size_t to = 0) {
  const Ints moved =
      from >= to ? load(words) >> static_cast<int>(from - to) : load(words) << static_cast<int>(to - from);
  return moved & static_cast<int32_t>((0x01010101U * ((1 << kBits) - 1)) << to);
}

// What multiplies a block's integer sums: weight = scale * groups[g] * step - minimum * minimums[g].
template <size_t kGroups>
struct Factors {
  Floats scale;
  Ints groups[kGroups];
  Floats minimum;
  Ints minimums[kGroups / 2];  // pairs of int16, in the order 0, 2, 1, 3, 4, 6...
};

// Of a block that is one group.
template <>
struct Factors<1> {
  Floats scale;
  Floats minimum;  // added to each weight
};

// Of groups whose scales are no small multiples of one.
template <size_t kGroups>
struct FloatFactors {
  Floats groups[kGroups];
};

// A signed byte of each lane, as the factor of a group's sums: in both halves of the lane if the sums are split.
LAMINA_INLINE Ints group_factor(Ints bytes, int index) {
  return each([&](auto part) { return native::byte_as_factor(part, index); }, bytes);
}

struct Traits {
  static constexpr size_t kColumns = 32;
  static constexpr size_t kGroupColumns = 32;
  static constexpr size_t kStepColumns = 4;
  static constexpr size_t kStripColumns = 32;
  static constexpr size_t kExtraBytes = 0;  // at most, beyond the file's block
  static constexpr int kOffset = 0;
  static constexpr size_t kMinimums = 0;
  static constexpr int kLargestInput = 127;    // what the largest activation of a block is rounded to
  static constexpr bool kDecodesOnce = false;  // for any number of tokens, since decoding is slow or the type rare
};

}  // namespace lamina::cpu::LAMINA_ISA::panels
