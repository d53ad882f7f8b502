// Four bits that choose among 16 unevenly spaced levels.
#include "backends/cpu/kernels/products/multiply.h"

namespace lamina::cpu::LAMINA_ISA {
namespace panels {
namespace {

struct Fp4 : Traits {
  static constexpr int kOffset = 16;
  static constexpr Levels kLevels{blocks::kDoubledFp4, kOffset};
};

struct MXFP4 : Fp4 {
  using File = blocks::MXFP4;

  // Of half the scale, since the levels are doubled. Subnormal scales become zero.
  int8_t exponents[kLanes];
  Words nibbles[4];

  void put(size_t lane, const File& block) {
    exponents[lane] = static_cast<int8_t>(block.exponent == 0 ? 0 : block.exponent - 1);
    put_words(nibbles, lane, &block.nibbles);
  }
  Ints step(size_t i) const { return kLevels(field<4>(nibbles[i % 4], i / 4 * 4)); }
  Factors<1> factors() const { return {from_bits((load_bytes(exponents) & 255) << 23)}; }
};

struct NVFP4 : Fp4 {
  using File = blocks::NVFP4;
  static constexpr size_t kColumns = 64;
  static constexpr size_t kGroupColumns = 16;

  int8_t scales[4][kLanes];
  Words nibbles[8];

  void put(size_t lane, const File& block) {
    for (size_t i = 0; i < 4; ++i) {
      scales[i][lane] = static_cast<int8_t>(block.scales[i] == File::kNoScale ? 0 : block.scales[i] & 127);
    }
    put_words(nibbles, lane, &block.nibbles);
  }
  Ints step(size_t i) const { return kLevels(field<4>(nibbles[i / 4 * 2 + i % 2], i / 2 % 2 * 4)); }
  FloatFactors<4> factors() const {
    FloatFactors<4> result;
    LAMINA_UNROLL
    for (size_t group = 0; group < 4; ++group) {
      // Half of the scale, read both ways. The subnormal reading is the smaller just where it is the right one.
      const Floats normal = from_bits((load_bytes(scales[group]) << 20) + (119 << 23));
      const Floats subnormal = fused(normal, spread(2.0F), spread(-0x1p-7F));
      result.groups[group] = each([](auto a, auto b) { return a < b ? a : b; }, normal, subnormal);
    }
    return result;
  }
};

// Runs of 32 columns, whose levels fill a byte.
template <size_t kRuns>
struct NonLinear : Traits {
  static constexpr size_t kColumns = 32 * kRuns;
  static constexpr size_t kStepColumns = kFullByteColumns;
  static constexpr int kOffset = kFullByteOffset;
  static constexpr Levels kLevels{blocks::kNonLinearLevels, kOffset};

  Halves scale;
  Words nibbles[4 * kRuns];

  template <typename Block>
  void put(size_t lane, const Block& block) {
    scale[lane] = block.scale;
    for (size_t i = 0; i < 4 * kRuns; ++i) nibbles[i][lane] = in_step_order(read<uint32_t>(&block.nibbles[4 * i]));
  }

  struct Strip {
    const Words* nibbles;

    Ints step(size_t i) const {
      const size_t quad = i * kStepColumns / 4;
      const Ints bytes = kLevels(field<4>(nibbles[quad % 4], quad / 4 * 4));
      if constexpr (kStepColumns == 4) return bytes;
      return each([&](auto part) { return native::Ints(i % 2 == 0 ? Pairs(part) & 255 : Pairs(part) >> 8); }, bytes);
    }
  };
  Strip strip(size_t n) const { return {nibbles + 4 * n}; }
};

struct IQ4_NL : NonLinear<1> {
  using File = blocks::IQ4_NL;

  Factors<1> factors() const { return {load_halves(scale)}; }
};

struct IQ4_XS : NonLinear<8> {
  using File = blocks::IQ4_XS;

  // The groups' factors, as signed fields of six bits, one after another.
  Words low_scales;
  Halves high_scales;

  void put(size_t lane, const File& block) {
    NonLinear::put(lane, block);
    uint64_t fields = 0;
    LAMINA_UNROLL
    for (int group = 0; group < 8; ++group) fields |= static_cast<uint64_t>(block.group_scale(group) & 63) << 6 * group;
    low_scales[lane] = static_cast<uint32_t>(fields);
    high_scales[lane] = static_cast<uint16_t>(fields >> 32);
  }
  Factors<8> factors() const {
    const Ints five = load(low_scales);
    const Ints three = (five >> 30 & 3) | load_words(high_scales) << 2;
    Factors<8> result;
    result.scale = load_halves(scale);
    LAMINA_UNROLL
    for (int group = 0; group < 8; ++group)
      result.groups[group] = (group < 5 ? five : three) << (26 - group % 5 * 6) >> 26;
    return result;
  }
};

}  // namespace
}  // namespace panels

ProductKernels uneven_kernels(StorageType type) {
  switch (type) {
    case StorageType::mxfp4: return kernels_for<panels::MXFP4>();
    case StorageType::nvfp4: return kernels_for<panels::NVFP4>();
    case StorageType::iq4_nl: return kernels_for<panels::IQ4_NL>();
    case StorageType::iq4_xs: return kernels_for<panels::IQ4_XS>();
    default: return {};
  }
}

}  // namespace lamina::cpu::LAMINA_ISA
