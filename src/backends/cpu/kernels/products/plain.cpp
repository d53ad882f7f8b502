// Floats, and blocks of 32 columns with evenly spaced levels.
#include "backends/cpu/kernels/products/multiply.h"

namespace lamina::cpu::LAMINA_ISA {
namespace panels {
namespace {

struct F32 : Traits {
  using File = float[kColumns];
  static constexpr size_t kStepColumns = 1;

  Words columns[kColumns];

  void put(size_t lane, const File& block) { put_words(columns, lane, block); }
  Floats step(size_t i) const { return from_bits(load(columns[i])); }
};

struct F16 : Traits {
  using File = uint16_t[kColumns];
  static constexpr size_t kStepColumns = 1;

  Halves columns[kColumns];

  void put(size_t lane, const File& block) {
    for (size_t i = 0; i < kColumns; ++i) columns[i][lane] = block[i];
  }
  Floats step(size_t i) const { return load_halves(columns[i]); }
};

struct BF16 : Traits {
  using File = uint16_t[kColumns];
  static constexpr size_t kStepColumns = 1;

  Words pairs[kColumns / 2];

  void put(size_t lane, const File& block) { put_words(pairs, lane, block); }
  Floats step(size_t i) const {
    return from_bits(i % 2 == 0 ? load(pairs[i / 2]) << 16 : load(pairs[i / 2]) & ~0xFFFF);
  }
};

struct Q8_0 : Traits {
  using File = blocks::Q8_0;
  static constexpr size_t kStepColumns = kFullByteColumns;
  static constexpr int kOffset = native::kSplitSums ? 0 : kFullByteOffset;

  Halves scale;
  Words quads[8];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    for (size_t i = 0; i < 8; ++i) {
      const auto quad = read<uint32_t>(&block.values[4 * i]);
      quads[i][lane] = kStepColumns == 2 ? in_step_order(quad) : quad ^ kOffset * 0x01010101U;
    }
  }
  Ints step(size_t i) const {
    if constexpr (kStepColumns == 4) return load(quads[i]);
    using Signed = int16_t __attribute__((vector_size(sizeof(native::Ints))));
    return each([&](auto quad) { return native::Ints((i % 2 == 0 ? Signed(quad) << 8 : Signed(quad)) >> 8); },
                load(quads[i / 2]));
  }
  Factors<1> factors() const { return {load_halves(scale)}; }
};

struct Q4_0 : Traits {
  using File = blocks::Q4_0;
  static constexpr int kOffset = 8;

  Halves scale;
  Words nibbles[4];

  template <typename Block>
  void put(size_t lane, const Block& block) {
    scale[lane] = block.scale;
    put_words(nibbles, lane, &block.nibbles);
  }
  Ints step(size_t i) const { return field<4>(nibbles[i % 4], i / 4 * 4); }
  Factors<1> factors() const { return {load_halves(scale)}; }
};

struct Q5_0 : Traits {
  using File = blocks::Q5_0;
  static constexpr int kOffset = 16;

  Halves scale;
  Words fifth_bits;
  Words nibbles[4];

  template <typename Block>
  void put(size_t lane, const Block& block) {
    scale[lane] = block.scale;
    put_words(nibbles, lane, &block.nibbles);
    fifth_bits[lane] = spread_bits(read<uint32_t>(&block.fifth_bits));
  }
  Ints step(size_t i) const { return field<4>(nibbles[i % 4], i / 4 * 4) | field<1>(fifth_bits, i, 4); }
  Factors<1> factors() const { return {load_halves(scale)}; }
};

template <typename Symmetric, typename Block>
struct WithMinimum : Symmetric {
  using File = Block;
  static constexpr size_t kMinimums = 1;

  Halves minimum;

  void put(size_t lane, const File& block) {
    Symmetric::put(lane, block);
    minimum[lane] = block.minimum;
  }
  // The offset keeps the sums small, and the minimum makes up for it.
  Factors<1> factors() const {
    const Floats unit = load_halves(this->scale);
    return {unit, fused(unit, spread(float{Symmetric::kOffset}), load_halves(minimum))};
  }
};

using Q4_1 = WithMinimum<Q4_0, blocks::Q4_1>;
using Q5_1 = WithMinimum<Q5_0, blocks::Q5_1>;

}  // namespace
}  // namespace panels

ProductKernels plain_kernels(StorageType type) {
  switch (type) {
    case StorageType::f32: return kernels_for<panels::F32>();
    case StorageType::f16: return kernels_for<panels::F16>();
    case StorageType::bf16: return kernels_for<panels::BF16>();
    case StorageType::q8_0: return kernels_for<panels::Q8_0>();
    case StorageType::q4_0: return kernels_for<panels::Q4_0>();
    case StorageType::q4_1: return kernels_for<panels::Q4_1>();
    case StorageType::q5_0: return kernels_for<panels::Q5_0>();
    case StorageType::q5_1: return kernels_for<panels::Q5_1>();
    default: return {};
  }
}

}  // namespace lamina::cpu::LAMINA_ISA
