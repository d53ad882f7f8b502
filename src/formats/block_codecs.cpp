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
  std::array<float, 32> values;
  const float scale = from_f16(block.scale);
  for (int i = 0; i < 32; ++i) {
    const int low = block.nibbles[i % 16] >> i / 16 * 4 & 15;
    const int fifth = block.fifth_bits[i / 8] >> i % 8 & 1;
    values[i] = scale * static_cast<float>((low | fifth << 4) - 16);
  }
  return values;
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
    const int pair = group / 2 % 4;
    const uint8_t* nibbles = &block.nibbles[64 * half + 16 * (group % 4)];
    const uint8_t* top_bits = &block.top_bits[32 * half + 16 * (group % 2)];
    for (int i = 0; i < 16; ++i) {
      const int level = (nibbles[i] >> pair / 2 * 4 & 15) | (top_bits[i] >> pair * 2 & 3) << 4;
      values[group * 16 + i] = scale * static_cast<float>(level - 32);
    }
  }
  return values;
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
