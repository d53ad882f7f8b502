#include "formats/block_codecs.h"

#include <algorithm>
#include <cmath>

#include "base/half.h"

namespace lamina::blocks {
namespace {

constexpr int32_t kSizeBits = 0x7FFFFFFF;

// The largest size among the values whose sign bit is `sign`. Sizes are ordered as their bits are, and a maximum
// of integers vectorizes where one of floats may not.
int32_t largest_bits(std::span<const float, 32> values, uint32_t sign) {
  int32_t largest = 0;
  for (size_t i = 0; i < 32; ++i) {
    const auto bits = static_cast<int32_t>(std::bit_cast<uint32_t>(values[i]) ^ sign);
    largest = bits > largest ? bits : largest;
  }
  return largest;
}

// The first value of the largest size.
float extreme_of(std::span<const float, 32> values) {
  const int32_t positive = largest_bits(values, 0);
  const int32_t negative = largest_bits(values, 0x80000000);
  if (positive != negative || positive == 0) {
    return std::copysign(std::bit_cast<float>(std::max(positive, negative)), static_cast<float>(positive - negative));
  }
  return *std::find_if(values.begin(), values.end(),
                       [&](float value) { return (std::bit_cast<int32_t>(value) & kSizeBits) == positive; });
}

float inverse_or_zero(float scale) {
  const float inverse = 1 / scale;
  return std::isfinite(inverse) ? inverse : 0;
}

template <typename Block, typename FifthBit>
std::array<float, 256> decode_groups(const Block& block, FifthBit fifth_bit) {
  std::array<float, 256> values;
  for (int group = 0; group < 8; ++group) {
    const float scale = from_f16(block.scale) * static_cast<float>(block.groups.scale(group));
    const float minimum = from_f16(block.minimum) * static_cast<float>(block.groups.minimum(group));
    for (int i = 0; i < 32; ++i) {
      const int low = block.nibbles[group / 2 * 32 + i] >> group % 2 * 4 & 15;
      values[group * 32 + i] = scale * static_cast<float>(low | fifth_bit(group, i) << 4) - minimum;
    }
  }
  return values;
}

template <size_t kColumns, typename Value>
std::array<float, kColumns> by_column(Value value) {
  std::array<float, kColumns> values;
  for (size_t column = 0; column < kColumns; ++column) values[column] = value(static_cast<int>(column));
  return values;
}

template <size_t kColumns, typename Level>
std::array<float, kColumns> scaled(float scale, Level level) {
  return by_column<kColumns>([&](int i) { return scale * static_cast<float>(level(i)); });
}

// In each run of 2 * `half` columns, the first half has the low nibbles.
int nibble(std::span<const uint8_t> bytes, int column, int half = 16) {
  return bytes[column / (2 * half) * half + column % half] >> column / half % 2 * 4 & 15;
}

int bit(std::span<const uint8_t> bytes, int column) { return bytes[column / 8] >> column % 8 & 1; }

int pair(std::span<const uint8_t, 64> bytes, int column) {
  return bytes[column / 128 * 32 + column % 32] >> column / 32 % 4 * 2 & 3;
}

float from_e4m3(uint8_t bits) {
  const int exponent = bits >> 3 & 15;
  return static_cast<float>(exponent == 0 ? 2 * (bits & 7) : (8 + (bits & 7)) << exponent) * 0x1p-10F;
}

template <typename Block>
std::array<float, 256> decode_entries(const Block& block) {
  const float unit = from_f16(block.block_scale()) * Block::kUnit;
  return by_column<256>([&](size_t column) {
    const size_t i = column % Block::kEntryColumns;
    const uint32_t rank = Block::kCodebook[block.index(column / Block::kEntryColumns)] >> (i % 4 * 8 + i / 4 * 4) & 7;
    const auto level = Block::kLevels[rank + 8 * (block.flags(column / 8) >> column % 8 & 1)];
    return unit * static_cast<float>((2 * block.factor(column / Block::kGroupColumns) + 1) * level);
  });
}

}  // namespace

std::array<float, 32> decode(const Q8_0& block) {
  std::array<float, 32> values;
  const float scale = from_f16(block.scale);
  for (int i = 0; i < 32; ++i) values[i] = scale * static_cast<float>(block.values[i]);
  return values;
}

std::array<float, 32> decode(const Q4_0& block) {
  std::array<float, 32> values;
  const float scale = from_f16(block.scale);
  for (int i = 0; i < 16; ++i) {
    values[i] = scale * static_cast<float>((block.nibbles[i] & 15) - 8);
    values[i + 16] = scale * static_cast<float>((block.nibbles[i] >> 4) - 8);
  }
  return values;
}

std::array<float, 32> decode(const Q5_0& block) {
  return scaled<32>(from_f16(block.scale),
                    [&](int i) { return (nibble(block.nibbles, i) | bit(block.fifth_bits, i) << 4) - 16; });
}

std::array<float, 256> decode(const Q4_K& block) {
  return decode_groups(block, [](int, int) { return 0; });
}

std::array<float, 256> decode(const Q5_K& block) {
  return decode_groups(block, [&](int group, int i) { return block.fifth_bits[i] >> group & 1; });
}

std::array<float, 256> decode(const Q6_K& block) {
  std::array<float, 256> values;
  for (int group = 0; group < 16; ++group) {
    const float scale = from_f16(block.scale) * static_cast<float>(block.group_scales[group]);
    const int half = group / 8;
    const int quarter = group / 2 % 4;
    const uint8_t* nibbles = &block.nibbles[64 * half + 16 * (group % 4)];
    const uint8_t* top_bits = &block.top_bits[32 * half + 16 * (group % 2)];
    for (int i = 0; i < 16; ++i) {
      const int level = (nibbles[i] >> quarter / 2 * 4 & 15) | (top_bits[i] >> quarter * 2 & 3) << 4;
      values[group * 16 + i] = scale * static_cast<float>(level - 32);
    }
  }
  return values;
}

std::array<float, 32> decode(const Q4_1& block) {
  return by_column<32>([&](int i) {
    return from_f16(block.scale) * static_cast<float>(nibble(block.nibbles, i)) + from_f16(block.minimum);
  });
}

std::array<float, 32> decode(const Q5_1& block) {
  return by_column<32>([&](int i) {
    const int level = nibble(block.nibbles, i) | bit(block.fifth_bits, i) << 4;
    return from_f16(block.scale) * static_cast<float>(level) + from_f16(block.minimum);
  });
}

std::array<float, 256> decode(const Q2_K& block) {
  const float scale = from_f16(block.scale);
  const float minimum = from_f16(block.minimum);
  return by_column<256>([&](int i) {
    const int group = block.groups[i / 16];
    return scale * static_cast<float>((group & 15) * pair(block.pairs, i)) - minimum * static_cast<float>(group >> 4);
  });
}

std::array<float, 256> decode(const Q3_K& block) {
  const float scale = from_f16(block.scale);
  return by_column<256>([&](int i) {
    const int level = pair(block.pairs, i) | (block.third_bits[i % 32] >> i / 32 & 1) << 2;
    return scale * static_cast<float>(block.group_scale(i / 16)) * static_cast<float>(level - 4);
  });
}

std::array<float, 256> decode(const IQ1_S& block) { return decode_entries(block); }
std::array<float, 256> decode(const IQ1_M& block) { return decode_entries(block); }
std::array<float, 256> decode(const IQ2_XXS& block) { return decode_entries(block); }
std::array<float, 256> decode(const IQ2_XS& block) { return decode_entries(block); }
std::array<float, 256> decode(const IQ2_S& block) { return decode_entries(block); }
std::array<float, 256> decode(const IQ3_XXS& block) { return decode_entries(block); }
std::array<float, 256> decode(const IQ3_S& block) { return decode_entries(block); }

std::array<float, 32> decode(const IQ4_NL& block) {
  return scaled<32>(from_f16(block.scale), [&](int i) { return kNonLinearLevels[nibble(block.nibbles, i)]; });
}

std::array<float, 256> decode(const IQ4_XS& block) {
  const float scale = from_f16(block.scale);
  return by_column<256>([&](int i) {
    return scale * static_cast<float>(block.group_scale(i / 32)) *
           static_cast<float>(kNonLinearLevels[nibble(block.nibbles, i)]);
  });
}

std::array<float, 256> decode(const TQ1_0& block) {
  return scaled<256>(from_f16(block.scale), [&](int i) {
    const auto [byte, power] = TQ1_0::place_of(i);
    return block.fractions[byte] * power % 256 * 3 / 256 - 1;
  });
}

std::array<float, 256> decode(const TQ2_0& block) {
  return scaled<256>(from_f16(block.scale), [&](int i) { return pair(block.pairs, i) - 1; });
}

std::array<float, 128> decode(const Q1_0& block) {
  return scaled<128>(from_f16(block.scale), [&](int i) { return 2 * bit(block.bits, i) - 1; });
}

std::array<float, 64> decode(const Q2_0& block) {
  return scaled<64>(from_f16(block.scale), [&](int i) { return (block.pairs[i / 4] >> i % 4 * 2 & 3) - 1; });
}

std::array<float, 32> decode(const MXFP4& block) {
  return scaled<32>(std::ldexp(1.0F, block.exponent - 128),
                    [&](int i) { return kDoubledFp4[nibble(block.nibbles, i)]; });
}

std::array<float, 64> decode(const NVFP4& block) {
  return by_column<64>([&](int i) {
    const uint8_t scale = block.scales[i / 16];
    const float half = scale == NVFP4::kNoScale ? 0 : from_e4m3(scale) / 2;
    return half * static_cast<float>(kDoubledFp4[nibble(block.nibbles, i, 8)]);
  });
}

Q8_0 round_to_q8_0(std::span<const float, 32> values) {
  const int32_t largest = std::max(largest_bits(values, 0), largest_bits(values, 0x80000000));
  const float scale = std::bit_cast<float>(largest) / 127;
  Q8_0 block{.scale = to_f16(scale)};
  if (!std::isfinite(scale)) return block;
  const float inverse = inverse_or_zero(scale);
  // Adding the float just below a half and truncating rounds halves away from zero, as std::round does.
  constexpr float kAlmostHalf = 0x1.fffffep-2F;
  for (size_t i = 0; i < 32; ++i) {
    const float level = values[i] * inverse;
    block.values[i] = static_cast<int8_t>(level + std::copysign(kAlmostHalf, level));
  }
  return block;
}

Q4_0 round_to_q4_0(std::span<const float, 32> values) {
  const float scale = extreme_of(values) / -8;  // the levels reach further down than up
  Q4_0 block{.scale = to_f16(scale)};
  block.nibbles.fill(0x88);
  if (!std::isfinite(scale)) return block;
  const float inverse = inverse_or_zero(scale);
  std::array<uint8_t, 32> levels;
  for (size_t i = 0; i < 32; ++i) levels[i] = static_cast<uint8_t>(values[i] * inverse + 8.5F);
  for (uint8_t& level : levels) level = level < 15 ? level : 15;
  for (size_t i = 0; i < 16; ++i) block.nibbles[i] = static_cast<uint8_t>(levels[i] | levels[i + 16] << 4);
  return block;
}

}  // namespace lamina::blocks
