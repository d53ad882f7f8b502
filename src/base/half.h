#pragma once

#include <bit>
#include <cstdint>

// The two 16-bit float formats. Narrowing rounds to the nearest even value, as the hardware does.
namespace lamina {

inline float from_bf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7FFFFFFF) > 0x7F800000) return static_cast<uint16_t>(bits >> 16 | 0x40);  // a NaN stays one
  return static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

inline float from_f16(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t shifted = (bits & 0x7FFFU) << 13;
  if (shifted >= 0x0F800000) return std::bit_cast<float>(sign | shifted | 0x7F800000);
  // The product moves the exponent's bias from 15 to 127, and normalizes subnormals on the way.
  return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F));
}

inline uint16_t to_f16(float value) {
  const uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000;
  const uint32_t size = std::bit_cast<uint32_t>(value) & 0x7FFFFFFF;
  if (size >= 0x47800000) return static_cast<uint16_t>(sign | (size > 0x7F800000 ? 0x7E00 : 0x7C00));
  // Below 2^-14, adding 0.5 leaves the rounded subnormal in the low bits.
  if (size < 0x38800000)
    return static_cast<uint16_t>(sign | std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F));
  return static_cast<uint16_t>(sign | (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13);
}

}  // namespace lamina
