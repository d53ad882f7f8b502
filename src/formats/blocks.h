#pragma once

#include <array>
#include <cstdint>

// The quantized blocks of GGUF files, byte for byte. `scale` and `minimum` are f16.
namespace lamina::blocks {

// value = scale * q
struct Q8_0 {
  uint16_t scale;
  std::array<int8_t, 32> values;
};

// value = scale * (q - 8). Byte i holds column i in its low half and column i + 16 in its high half.
struct Q4_0 {
  uint16_t scale;
  std::array<uint8_t, 16> nibbles;
};

// value = scale * (q - 16). As Q4_0, with bit i of `fifth_bits` on top of column i.
struct Q5_0 {
  uint16_t scale;
  std::array<uint8_t, 4> fifth_bits;
  std::array<uint8_t, 16> nibbles;
};

// Six-bit scales and minimums for eight groups of 32 columns.
struct GroupFactors {
  std::array<uint8_t, 12> bits;

  int scale(int group) const {
    return group < 4 ? bits[group] & 63 : (bits[group + 4] & 15) | bits[group - 4] >> 6 << 4;
  }
  int minimum(int group) const {
    return group < 4 ? bits[group + 4] & 63 : bits[group + 4] >> 4 | bits[group] >> 6 << 4;
  }
};

// value = scale * groups.scale(g) * q - minimum * groups.minimum(g).
// Bytes 32p to 32p + 31 hold group 2p in their low halves and group 2p + 1 in their high halves.
struct Q4_K {
  uint16_t scale;
  uint16_t minimum;
  GroupFactors groups;
  std::array<uint8_t, 128> nibbles;
};

// As Q4_K, with bit g of fifth_bits[i] on top of column i of group g.
struct Q5_K {
  uint16_t scale;
  uint16_t minimum;
  GroupFactors groups;
  std::array<uint8_t, 32> fifth_bits;
  std::array<uint8_t, 128> nibbles;
};

// value = scale * group_scales[column / 16] * (q - 32). Column 128h + 32p + i has its low four bits in half p / 2 of
// nibbles[64h + 32(p % 2) + i], and its top two in pair p of top_bits[32h + i].
struct Q6_K {
  std::array<uint8_t, 128> nibbles;
  std::array<uint8_t, 64> top_bits;
  std::array<int8_t, 16> group_scales;
  uint16_t scale;
};

static_assert(sizeof(Q8_0) == 34 && sizeof(Q4_0) == 18 && sizeof(Q5_0) == 22);
static_assert(sizeof(Q4_K) == 144 && sizeof(Q5_K) == 176 && sizeof(Q6_K) == 210);

}  // namespace lamina::blocks
