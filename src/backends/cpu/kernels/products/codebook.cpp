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
  static constexpr size_t kExtraBytes = 4;  // signs have a bit each, even where the file implies one by parity
  static constexpr bool kDecodesOnce = true;
  static constexpr Levels kLevels{File::kLevels, kOffset};

  static constexpr size_t kIndexBits = std::countr_zero(File::kCodebook.size());
  static constexpr size_t kStripEntries = 32 / File::kEntryColumns;
  static constexpr size_t kFactors = kColumns / File::kGroupColumns;
  static constexpr bool kFlagsEntries = std::is_base_of_v<blocks::IQ1, File>;  // and not single columns

  // The lanes' indices lie bit after bit. What follows them keeps wide reads within the block.
  using Indices = uint8_t[kLanes * kIndexBits / 8];
  Indices indices[8][kStripEntries];
  Words flags[kFlagsEntries ? 1 : 8];
  Words groups[kFactors / 8];  // group 4h + i of each eight is half h of byte i
  Halves scale;

  void put(size_t lane, const File& block) {
    scale[lane] = block.block_scale();
    for (size_t word = 0; word < kFactors / 8; ++word) {
      groups[word][lane] =
          joined<8>([&](size_t n) { return uint32_t(block.factor(8 * word + n)) << (n % 4 * 8 + n / 4 * 4); });
    }
    if constexpr (kFlagsEntries) flags[0][lane] = joined<32>([&](size_t n) { return (block.flags(n) & 1U) << n; });
    for (size_t strip = 0; strip < 8; ++strip) put_strip(lane, strip, block);
  }

  void put_strip(size_t lane, size_t strip, const File& block) {
    const size_t start = lane * kIndexBits;
    LAMINA_UNROLL
    for (size_t i = 0; i < kStripEntries; ++i) {
      const auto index = static_cast<uint32_t>(block.index(strip * kStripEntries + i));
      uint8_t* place = &indices[strip][i][start / 8];
      if constexpr (kIndexBits == 8) {
        *place = static_cast<uint8_t>(index);
      } else {
        const uint32_t word = (read<uint32_t>(place) & ~(((1U << kIndexBits) - 1) << start % 8)) | index << start % 8;
        std::memcpy(place, &word, sizeof word);
      }
    }
    if constexpr (!kFlagsEntries) {
      const uint32_t bits = joined<4>([&](size_t n) { return uint32_t(block.flags(4 * strip + n)) << 8 * n; });
      // The two steps of an entry of eight columns have their flags a nibble apart, as their ranks are.
      flags[strip][lane] = spread_bits(bits, [](size_t i) { return File::kEntryColumns == 4 ? i : i % 2 * 4 + i / 2; });
    }
  }

  // Its steps are taken in order.
  struct Strip {
    const Indices* indices;
    Ints flags;
    Ints nibbles;

    Ints entry(size_t n) const { return gather<kIndexBits>(File::kCodebook.data(), indices[n]); }

    Ints step(size_t i) {
      const auto place = static_cast<int>(i);
      if constexpr (File::kEntryColumns == 4) {
        return kLevels(entry(i) | ((i < 4 ? flags << (3 - place) : flags >> (place - 3)) & 0x08080808));
      }
      if (i % 2 == 1) return kLevels(nibbles >> 4 & 0x0F0F0F0F);
      const Ints flagged = kFlagsEntries ? flags << (31 - place / 2) >> 31 : flags << (3 - place / 2);
      nibbles = entry(i / 2) | (flagged & ~0x77777777);
      return kLevels(nibbles & 0x0F0F0F0F);
    }
  };

  Strip strip(size_t n) const {
    if constexpr (kFlagsEntries) return {indices[n], load(flags[0]) >> static_cast<int>(4 * n)};
    return {indices[n], load(flags[n])};
  }

  auto factors() const {
    constexpr size_t kGroups = kColumns / kGroupColumns;
    Factors<kGroups> result;
    result.scale = load_halves(scale) * File::kUnit;
    LAMINA_UNROLL
    for (size_t group = 0; group < kGroups; ++group) {
      const size_t n = group * kFactors / kGroups;
      result.groups[group] =
          group_factor(field<4>(groups[n / 8], n / 4 % 2 * 4, 1) | 0x01010101, static_cast<int>(n % 4));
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
