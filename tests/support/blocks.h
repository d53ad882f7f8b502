#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/half.h"
#include "formats/storage_type.h"

namespace lamina::testing {

// Makes a quantized block of any bytes valid, by giving it about this scale. As in real weights, a minimum centres
// the numbers.
inline void set_scale(StorageType type, std::byte* block, float scale) {
  using enum StorageType;
  const auto put = [&](size_t offset, float value) {
    const uint16_t half = to_f16(value);
    std::memcpy(block + offset, &half, sizeof half);
  };
  const auto put_two = [&](size_t offset, float ratio) {
    put(offset, scale);
    put(offset + 2, scale * ratio);
  };
  const int exponent = std::ilogb(scale);
  switch (type) {
    case q4_1: return put_two(0, -7.5F);
    case q5_1: return put_two(0, -15.5F);
    case q2_k: return put_two(80, 1.5F);
    case q4_k: return put_two(0, 7.5F);
    case q5_k: return put_two(0, 15.5F);
    case q3_k:
    case q6_k:
    case tq1_0:
    case tq2_0: return put(traits_of(type).block_bytes - 2, scale);
    case mxfp4: block[0] = static_cast<std::byte>(exponent + 128); return;
    case nvfp4:
      for (size_t i = 0; i < 4; ++i)
        block[i] = (block[i] & std::byte{7}) | std::byte(std::clamp(exponent + 8, 0, 14) << 3);
      return;
    case iq1_m:
      for (size_t i = 0; i < 4; ++i) {
        block[49 + 2 * i] = (block[49 + 2 * i] & std::byte{15}) | static_cast<std::byte>(to_f16(scale) >> 4 * i << 4);
      }
      return;
    default: return put(0, scale);
  }
}

}  // namespace lamina::testing
