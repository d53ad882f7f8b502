#pragma once

#include <type_traits>

#include "backends/cpu/kernels/simd/functions.h"

// One token's block of activations, in the form that a kind of panel multiplies.
namespace lamina::cpu::LAMINA_ISA {

template <size_t kColumns>
struct FloatActivations {
  float values[kColumns];

  // Columns past `available` are zero, as are their weights.
  void fill(const float* x, size_t available) {
    for (size_t i = 0; i < kColumns; i += kLanes) store(values + i, load(x + i, available > i ? available - i : 0));
  }
};

// x = scale * values, with values from -127 to 127.
template <typename Integer, size_t kColumns, size_t kGroupColumns, int kOffset, bool kHasMinimums>
struct RoundedActivations {
  Integer values[kColumns];
  // With an offset, where each group's sum starts: at minus the offset's share, so that it ends at the true sum. It may
  // wrap on the way. With minimums, the sums of each 32 values, as int16 in the order 0, 2, 1, 3, 4, 6, 5, 7.
  uint32_t sums[kHasMinimums ? 4 : kColumns / kGroupColumns];
  float scale;

  void fill(const float* x, size_t /*available*/) {
    // Compared as integers, a NaN is the largest, and so reaches the result through the scale.
    Ints largest_bits{};
    for (size_t i = 0; i < kColumns; i += kLanes) largest_bits = larger(largest_bits, bits_of(magnitude(load(x + i))));
    const auto largest = __builtin_bit_cast(float, fold(largest_bits, kLarger));
    scale = largest / 127;
    const float inverse = largest > 1e-30F ? 127 / largest : 0;

    constexpr size_t kSummed = kHasMinimums ? 32 : kGroupColumns;
    for (size_t group = 0; group < kColumns / kSummed; ++group) {
      Ints total{};
      for (size_t i = group * kSummed; i < (group + 1) * kSummed; i += kLanes) {
        const Ints rounded = nearest(load(x + i) * inverse);
        store_narrow(values + i, rounded);
        total = total + rounded;
      }
      keep_sum(group, total);
    }
  }

 private:
  void keep_sum(size_t group, Ints total) {
    const auto four = fold_to_four(total, kPlus);
    const uint32_t front = static_cast<uint32_t>(four[0]) + four[1];
    const uint32_t back = static_cast<uint32_t>(four[2]) + four[3];
    if constexpr (kHasMinimums) {
      uint32_t& pair = sums[group / 4 * 2 + group % 2];
      pair = group % 4 < 2 ? (front + back) & 0xFFFF : pair | (front + back) << 16;
    } else if constexpr (kOffset != 0) {
      sums[group] =
          native::kSplitSums ? (front * -kOffset & 0xFFFF) | back * -kOffset << 16 : (front + back) * -kOffset;
    }
  }
};

template <typename Panel>
using Activations =
    std::conditional_t<Panel::kStepColumns == 1, FloatActivations<Panel::kColumns>,
                       RoundedActivations<std::conditional_t<Panel::kStepColumns == 2, int16_t, int8_t>,
                                          Panel::kColumns, Panel::kGroupColumns, Panel::kOffset, Panel::kHasMinimums>>;

}  // namespace lamina::cpu::LAMINA_ISA
