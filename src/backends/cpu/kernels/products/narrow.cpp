// Two bits or fewer for a weight, and one scale for a block.
#include "backends/cpu/kernels/products/multiply.h"

namespace lamina::cpu::LAMINA_ISA {
namespace panels {
namespace {

template <size_t kBlockColumns>
struct Narrow : Traits {
  static constexpr size_t kColumns = kBlockColumns;
  static constexpr size_t kGroupColumns = kBlockColumns;
  static constexpr int kOffset = 1;
  static constexpr bool kDecodesOnce = true;

  Halves scale;

  Factors<1> factors() const { return {load_halves(scale)}; }
};

struct TQ1_0 : Narrow<256> {
  using File = blocks::TQ1_0;

  Words fractions[13];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    put_words(fractions, lane, &block.fractions);
  }
  Ints step(size_t i) const {
    const File::Place place = File::place_of(4 * i);
    return leading_digits(load(fractions[place.byte / 4]), place.power);
  }

 private:
  // Each byte goes to the top of a 16-bit word, where a product drops the digits before the one wanted.
  LAMINA_INLINE static Ints leading_digits(Ints bytes, uint16_t power) {
    const auto tripled = [&](Pairs top) { return (top * power >> 8) * 3; };
    return each(
        [&](auto part) {
          return native::Ints(tripled(Pairs(part) << 8) >> 8 | (tripled(Pairs(part) & 0xFF00) & 0xFF00));
        },
        bytes);
  }
};

struct TQ2_0 : Narrow<256> {
  using File = blocks::TQ2_0;

  Words pairs[16];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    put_words(pairs, lane, &block.pairs);
  }
  Ints step(size_t i) const { return field<2>(pairs[i / 32 * 8 + i % 8], i / 8 % 4 * 2); }
};

struct Q1_0 : Narrow<128> {
  using File = blocks::Q1_0;

  Words bits[4];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    for (size_t i = 0; i < 4; ++i) bits[i][lane] = spread_bits(read<uint32_t>(&block.bits[4 * i]));
  }
  Ints step(size_t i) const { return field<1>(bits[i / 8], i % 8, 1); }
};

struct Q2_0 : Narrow<64> {
  using File = blocks::Q2_0;

  Words pairs[4];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    for (size_t word = 0; word < 4; ++word) {
      pairs[word][lane] = joined<4>([&](size_t i) {
        const uint32_t four = block.pairs[4 * word + i];
        return ((four | four << 6 | four << 12 | four << 18) & 0x03030303) << 2 * i;
      });
    }
  }
  Ints step(size_t i) const { return field<2>(pairs[i / 4], i % 4 * 2); }
};

}  // namespace
}  // namespace panels

ProductKernels narrow_kernels(StorageType type) {
  switch (type) {
    case StorageType::tq1_0: return kernels_for<panels::TQ1_0>();
    case StorageType::tq2_0: return kernels_for<panels::TQ2_0>();
    case StorageType::q1_0: return kernels_for<panels::Q1_0>();
    case StorageType::q2_0: return kernels_for<panels::Q2_0>();
    default: return {};
  }
}

}  // namespace lamina::cpu::LAMINA_ISA
