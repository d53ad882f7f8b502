// The types whose weights come from a codebook. Each lane looks up its own entry, and a shuffle turns the ranks in it,
// with their flags, into levels.
#include <algorithm>
#include <bit>

#include "backends/cpu/kernels/products/multiply.h"
#include "formats/codebook_blocks.h"

namespace lamina::cpu::LAMINA_ISA {
namespace panels {
namespace {

template <typename Block>
struct Coded : Traits {
  using File = Block;

  static constexpr int kLargestLevel = -*std::min_element(File::kLevels.begin(), File::kLevels.end());
  static constexpr size_t kColumns = 256;
  static constexpr size_t kGroupColumns = native::kSplitSums && kLargestLevel > 16 ? 16 : File::kGroupColumns;
  static constexpr int kOffset = std::bit_ceil(unsigned{kLargestLevel});
  // Eight products must fit 16 bits. That leaves the IQ2 types 95, which is still far finer than their weights.
  static constexpr int kLargestInput = std::min(127, INT16_MAX / (8 * kLargestLevel));
  static constexpr bool kDecodesOnce = true;
  static constexpr Levels kLevels{File::kLevels, kOffset};

  // An index has its low byte in one place and its top bits in another. A flag for a whole entry is one more top bit.
  static constexpr bool kFlagsEntries = std::is_base_of_v<blocks::IQ1, File>;
  static constexpr int kHighBits = std::countr_zero(File::kCodebook.size()) - 8;
  static constexpr int kTopBits = kHighBits + (kFlagsEntries ? 1 : 0);
  static constexpr size_t kEntries = kColumns / File::kEntryColumns;
  static constexpr size_t kStripEntries = kEntries / 8;
  static constexpr size_t kFactors = kColumns / File::kGroupColumns;

  // Where each part begins in `words`.
  static constexpr size_t kLowAt = kFactors / 8;
  static constexpr size_t kTopAt = kLowAt + kEntries / 4;
  static constexpr size_t kFlagsAt = kTopAt + kEntries * kTopBits / 32;

  Halves scale;
  Words words[kFlagsAt + (kFlagsEntries ? 0 : 8)];

  void put(size_t lane, const File& block) {
    uint32_t row[std::extent_v<decltype(words)>] = {};
    for (size_t n = 0; n < kFactors; ++n) row[n / 8] |= uint32_t(block.factor(n)) << (n % 4 * 8 + n / 4 % 2 * 4);
    for (size_t strip = 0; strip < 8; ++strip) put_strip(row, strip, block);
    scale[lane] = block.block_scale();
    put_words(words, lane, row);
  }

  static void put_strip(uint32_t* row, size_t strip, const File& block) {
    LAMINA_UNROLL
    for (size_t i = 0; i < kStripEntries; ++i) {
      const size_t n = strip * kStripEntries + i;
      const auto code = static_cast<uint32_t>(block.index(n) | (kFlagsEntries ? (block.flags(n) & 1) << 11 : 0));
      row[kLowAt + n / 4] |= (code & 255) << i % 4 * 8;
      if constexpr (kTopBits != 0) row[kTopAt + n * kTopBits / 32] |= code >> 8 << n * kTopBits % 32;
    }
    if constexpr (!kFlagsEntries) {
      uint32_t flags = 0;
      LAMINA_UNROLL
      for (size_t i = 0; i < 4; ++i) flags |= static_cast<uint32_t>(block.flags(4 * strip + i)) << 8 * i;
      // The two steps of an entry of eight columns have their flags a nibble apart, as their ranks are.
      row[kFlagsAt + strip] =
          spread_bits(flags, [](size_t i) { return File::kEntryColumns == 4 ? i : i % 2 * 4 + i / 2; });
    }
  }

  // Its steps are taken in order.
  struct Strip {
    const Words* low;
    const Words* flags;
    Ints top;
    Ints nibbles;

    Ints entry(int n) const {
      Ints index = load(low[n / 4]) >> n % 4 * 8 & 255;
      if constexpr (kHighBits != 0) {
        const Ints moved = n * kTopBits <= 8 ? top << (8 - n * kTopBits) : top >> (n * kTopBits - 8);
        index = index | (moved & ((1 << kHighBits) - 1) << 8);
      }
      return gather(File::kCodebook.data(), index);
    }

    Ints step(size_t i) {
      if constexpr (File::kEntryColumns == 4) return kLevels(entry(static_cast<int>(i)) | field<1>(*flags, i, 3));
      if (i % 2 == 1) return kLevels(nibbles >> 4 & 0x0F0F0F0F);
      const int n = static_cast<int>(i / 2);
      const Ints flagged = kFlagsEntries ? top << (28 - 4 * n) >> 31 : load(*flags) << (3 - n);
      nibbles = entry(n) | (flagged & ~0x77777777);
      return kLevels(nibbles & 0x0F0F0F0F);
    }
  };

  Strip strip(size_t index) const {
    const size_t bit = index * kStripEntries * kTopBits;
    return {words + kLowAt + index * kStripEntries / 4, words + kFlagsAt + (kFlagsEntries ? 0 : index),
            load(words[kTopAt + bit / 32]) >> static_cast<int>(bit % 32)};
  }

  auto factors() const {
    constexpr size_t kGroups = kColumns / kGroupColumns;
    Factors<kGroups> result;
    result.scale = load_halves(scale) * File::kUnit;
    LAMINA_UNROLL
    for (size_t group = 0; group < kGroups; ++group) {
      const size_t n = group * kFactors / kGroups;
      result.groups[group] =
          group_factor(field<4>(words[n / 8], n / 4 % 2 * 4, 1) | 0x01010101, static_cast<int>(n % 4));
    }
    return result;
  }
};

}  // namespace
}  // namespace panels

ProductKernels codebook_kernels(StorageType type) {
  switch (type) {
    case StorageType::iq1_s: return kernels_for<panels::Coded<blocks::IQ1_S>>();
    case StorageType::iq1_m: return kernels_for<panels::Coded<blocks::IQ1_M>>();
    case StorageType::iq2_xxs: return kernels_for<panels::Coded<blocks::IQ2_XXS>>();
    case StorageType::iq2_xs: return kernels_for<panels::Coded<blocks::IQ2_XS>>();
    case StorageType::iq2_s: return kernels_for<panels::Coded<blocks::IQ2_S>>();
    case StorageType::iq3_xxs: return kernels_for<panels::Coded<blocks::IQ3_XXS>>();
    case StorageType::iq3_s: return kernels_for<panels::Coded<blocks::IQ3_S>>();
    default: return {};
  }
}

}  // namespace lamina::cpu::LAMINA_ISA
