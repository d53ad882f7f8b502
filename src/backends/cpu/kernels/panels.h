#pragma once

#include "backends/cpu/kernels/simd/vector.h"
#include "formats/blocks.h"

// One block of a panel, for each storage type. It is the file's block of kLanes rows, transposed in words of 32 bits,
// so it is no larger, and a word of four columns lands in its row's lane.
//
// `put` stores one row. `step(i)` gives the operand of the i-th multiplication: for integer types four unsigned bytes
// a lane, which are the weights plus kOffset. A group is the columns whose products add up before they are scaled; on
// AVX2 half of a group's products must fit 16 bits, after the offset has been taken off.
namespace lamina::cpu::LAMINA_ISA::panels {

using Words = uint32_t[kLanes];
using Halves = uint16_t[kLanes];

template <size_t kCount>
LAMINA_INLINE void put_words(Words (&to)[kCount], size_t lane, const void* from) {
  for (size_t i = 0; i < kCount; ++i) to[i][lane] = read<uint32_t>(static_cast<const char*>(from) + 4 * i);
}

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
  Ints minimums[4];  // of 32 columns each, as pairs of int16
};

// Of a block that is one group.
template <>
struct Factors<1> {
  Floats scale;
};

// A signed byte of each lane, as the factor of a group's sums: in both halves of the lane if the sums are split.
LAMINA_INLINE Ints group_factor(Ints bytes, int index) {
  return each([&](auto part) { return native::byte_as_factor(part, index); }, bytes);
}

struct Traits {
  static constexpr size_t kColumns = 32;
  static constexpr size_t kGroupColumns = 32;
  static constexpr size_t kStepColumns = 4;
  static constexpr int kOffset = 0;
  static constexpr bool kHasMinimums = false;
};

struct F32 : Traits {
  using File = float[kColumns];
  static constexpr size_t kStepColumns = 1;

  Words columns[kColumns];

  void put(size_t lane, const File& block) { put_words(columns, lane, block); }
  Floats step(size_t i) const { return from_bits(load(columns[i])); }
};

struct F16 : Traits {
  using File = uint16_t[kColumns];
  static constexpr size_t kStepColumns = 1;

  Halves columns[kColumns];

  void put(size_t lane, const File& block) {
    for (size_t i = 0; i < kColumns; ++i) columns[i][lane] = block[i];
  }
  Floats step(size_t i) const { return load_halves(columns[i]); }
};

struct BF16 : Traits {
  using File = uint16_t[kColumns];
  static constexpr size_t kStepColumns = 1;

  Words pairs[kColumns / 2];

  void put(size_t lane, const File& block) { put_words(pairs, lane, block); }
  Floats step(size_t i) const {
    return from_bits(i % 2 == 0 ? load(pairs[i / 2]) << 16 : load(pairs[i / 2]) & ~0xFFFF);
  }
};

// AVX2's product of bytes saturates on two full ones, so there a step is two signed 16-bit columns instead.
struct Q8_0 : Traits {
  using File = blocks::Q8_0;
  static constexpr size_t kStepColumns = native::kSplitSums ? 2 : 4;
  static constexpr int kOffset = native::kSplitSums ? 0 : 128;

  Halves scale;
  Words quads[8];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    for (size_t i = 0; i < 8; ++i) {
      const auto quad = read<uint32_t>(&block.values[4 * i]);
      const uint32_t middle_swapped = (quad & 0xFF0000FF) | (quad >> 8 & 0xFF00) | (quad << 8 & 0xFF0000);
      quads[i][lane] = kStepColumns == 2 ? middle_swapped : quad ^ 0x80808080;
    }
  }
  Ints step(size_t i) const {
    if constexpr (kStepColumns == 4) return load(quads[i]);
    using Pairs = int16_t __attribute__((vector_size(sizeof(native::Ints))));
    return each([&](auto quad) { return native::Ints((i % 2 == 0 ? Pairs(quad) << 8 : Pairs(quad)) >> 8); },
                load(quads[i / 2]));
  }
  Factors<1> factors() const { return {load_halves(scale)}; }
};

struct Q4_0 : Traits {
  using File = blocks::Q4_0;
  static constexpr int kOffset = 8;

  Halves scale;
  Words nibbles[4];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    put_words(nibbles, lane, &block.nibbles);
  }
  Ints step(size_t i) const { return field<4>(nibbles[i % 4], i / 4 * 4); }
  Factors<1> factors() const { return {load_halves(scale)}; }
};

struct Q5_0 : Traits {
  using File = blocks::Q5_0;
  static constexpr int kOffset = 16;

  Halves scale;
  Words fifth_bits;  // bit i of byte j belongs to column 4i + j
  Words nibbles[4];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    put_words(nibbles, lane, &block.nibbles);
    const auto bits = read<uint32_t>(&block.fifth_bits);
    fifth_bits[lane] = 0;
    // The product spreads four bits over four bytes.
    for (size_t i = 0; i < 8; ++i) fifth_bits[lane] |= ((bits >> 4 * i & 15) * 0x00204081 & 0x01010101) << i;
  }
  Ints step(size_t i) const { return field<4>(nibbles[i % 4], i / 4 * 4) | field<1>(fifth_bits, i, 4); }
  Factors<1> factors() const { return {load_halves(scale)}; }
};

struct Q4_K : Traits {
  using File = blocks::Q4_K;
  static constexpr size_t kColumns = 256;
  static constexpr bool kHasMinimums = true;

  Halves scale, minimum;
  Words groups[3];
  Words nibbles[32];

  template <typename Block>
  void put(size_t lane, const Block& block) {
    scale[lane] = block.scale;
    minimum[lane] = block.minimum;
    put_words(groups, lane, &block.groups);
    put_words(nibbles, lane, &block.nibbles);
  }
  Ints step(size_t i) const { return field<4>(nibbles[i / 16 * 8 + i % 8], i / 8 % 2 * 4); }

  template <size_t kGroups = 8>
  Factors<kGroups> factors() const {
    const Ints scales[2] = {field<6>(groups[0], 0), field<4>(groups[2], 0) | field<2>(groups[0], 6, 4)};
    const Ints minimums[2] = {field<6>(groups[1], 0), field<4>(groups[2], 4) | field<2>(groups[1], 6, 4)};
    Factors<kGroups> result;
    result.scale = load_halves(scale);
    result.minimum = load_halves(minimum);
    LAMINA_UNROLL
    for (size_t group = 0; group < kGroups; ++group) {
      const int stored = static_cast<int>(group * 8 / kGroups);
      result.groups[group] = group_factor(scales[stored / 4], stored % 4);
    }
    // Bytes 0 and 2, then 1 and 3: the activations' sums come in the same order.
    LAMINA_UNROLL
    for (int pair = 0; pair < 4; ++pair) result.minimums[pair] = minimums[pair / 2] >> pair % 2 * 8 & 0x003F003F;
    return result;
  }
};

struct Q5_K : Q4_K {
  using File = blocks::Q5_K;
  static constexpr size_t kGroupColumns = native::kSplitSums ? 16 : 32;

  Words fifth_bits[8];

  void put(size_t lane, const File& block) {
    Q4_K::put(lane, block);
    put_words(fifth_bits, lane, &block.fifth_bits);
  }
  Ints step(size_t i) const { return Q4_K::step(i) | field<1>(fifth_bits[i % 8], i / 8, 4); }
  auto factors() const { return Q4_K::factors<kColumns / kGroupColumns>(); }
};

struct Q6_K : Traits {
  using File = blocks::Q6_K;
  static constexpr size_t kColumns = 256;
  static constexpr size_t kGroupColumns = 16;
  static constexpr int kOffset = 32;

  Halves scale;
  Words groups[4];
  // A group's first three steps lie in the low six bits of a byte each, and its fourth in their top bits. That decodes
  // in 11 instructions, where the file's order takes 17.
  Words triples[16][3];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    put_words(groups, lane, &block.group_scales);
    using Quads = uint32_t __attribute__((vector_size(16)));
    LAMINA_UNROLL
    for (size_t group = 0; group < 16; ++group) {
      const auto low = read<Quads>(&block.nibbles[group / 8 * 64 + group % 4 * 16]) >> (group / 4 % 2 * 4);
      const auto high = read<Quads>(&block.top_bits[group / 8 * 32 + group % 2 * 16]) >> (group / 2 % 4 * 2);
      const Quads steps = (low & 0x0F0F0F0F) | (high & 0x03030303) << 4;
      LAMINA_UNROLL
      for (size_t i = 0; i < 3; ++i) triples[group][i][lane] = steps[i] | (steps[3] << (6 - 2 * i) & 0xC0C0C0C0);
    }
  }
  Ints step(size_t i) const {
    const auto& triple = triples[i / 4];
    if (i % 4 < 3) return field<6>(triple[i % 4], 0);
    return field<2>(triple[0], 6, 0) | field<2>(triple[1], 6, 2) | field<2>(triple[2], 6, 4);
  }
  Factors<16> factors() const {
    Factors<16> result;
    result.scale = load_halves(scale);
    LAMINA_UNROLL
    for (int group = 0; group < 16; ++group) {
      result.groups[group] = group_factor(load(groups[group / 4]), group % 4);
    }
    return result;
  }
};

}  // namespace lamina::cpu::LAMINA_ISA::panels
