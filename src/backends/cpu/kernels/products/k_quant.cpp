// Blocks of 256 columns, in groups with small integer factors.
#include "backends/cpu/kernels/products/multiply.h"

namespace lamina::cpu::LAMINA_ISA {
namespace panels {
namespace {

using Quads = uint32_t __attribute__((vector_size(16)));

struct Q2_K : Traits {
  using File = blocks::Q2_K;
  static constexpr size_t kColumns = 256;
  static constexpr size_t kGroupColumns = 16;
  static constexpr size_t kMinimums = 16;

  Halves scale, minimum;
  Words groups[4];
  Words pairs[16];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    minimum[lane] = block.minimum;
    put_words(groups, lane, &block.groups);
    put_words(pairs, lane, &block.pairs);
  }

  struct Strip {
    const Words* pairs;
    int shift;

    Ints step(size_t i) const { return load(pairs[i]) >> shift & 0x03030303; }
  };
  Strip strip(size_t n) const { return {pairs + n / 4 * 8, static_cast<int>(n % 4 * 2)}; }

  Factors<16> factors() const {
    Factors<16> result;
    result.scale = load_halves(scale);
    result.minimum = load_halves(minimum);
    LAMINA_UNROLL
    for (int group = 0; group < 16; ++group)
      result.groups[group] = group_factor(field<4>(groups[group / 4], 0), group % 4);
    LAMINA_UNROLL
    for (int pair = 0; pair < 8; ++pair)
      result.minimums[pair] = load(groups[pair / 2]) >> (4 + pair % 2 * 8) & 0x000F000F;
    return result;
  }
};

struct Q3_K : Traits {
  using File = blocks::Q3_K;
  static constexpr size_t kColumns = 256;
  static constexpr size_t kGroupColumns = 16;
  static constexpr int kOffset = 4;

  Halves scale;
  Words groups[3];
  // Six of eight steps lie whole in the low six bits, and the last two in the top bits. That decodes in 19
  // instructions, where the file's order takes 37.
  Words triples[8][3];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    put_words(groups, lane, &block.groups);
    LAMINA_LOOP
    for (size_t run = 0; run < 8; ++run) {
      const auto steps_from = [&](size_t byte) {
        const auto low = read<Quads>(&block.pairs[run / 4 * 32 + byte]) >> (run % 4 * 2);
        return (low & 0x03030303) | (read<Quads>(&block.third_bits[byte]) >> run & 0x01010101) << 2;
      };
      const Quads front = steps_from(0);
      const Quads back = steps_from(16);
      triples[run][0][lane] = front[0] | front[1] << 3 | (back[2] & 0x03030303) << 6;
      triples[run][1][lane] = front[2] | front[3] << 3 | (back[3] & 0x03030303) << 6;
      triples[run][2][lane] = back[0] | back[1] << 3 | (back[2] & 0x04040404) << 4 | (back[3] & 0x04040404) << 5;
    }
  }

  struct Strip {
    const Words* triple;

    Ints step(size_t i) const {
      if (i < 6) return field<3>(triple[i / 2], i % 2 * 3);
      return field<2>(triple[i % 2], 6) | field<1>(triple[2], i, 2);
    }
  };
  Strip strip(size_t n) const { return {triples[n]}; }

  Factors<16> factors() const {
    Factors<16> result;
    result.scale = load_halves(scale);
    LAMINA_UNROLL
    for (size_t group = 0; group < 16; ++group) {
      const size_t quad = group / 4;
      const Ints stored = field<4>(groups[quad % 2], quad / 2 * 4) | field<2>(groups[2], 2 * quad, 4);
      // 32 less in each byte, without a borrow from the next.
      const Ints bytes = each([](auto part) { return native::Ints(Bytes(part) - 32); }, stored);
      result.groups[group] = group_factor(bytes, static_cast<int>(group % 4));
    }
    return result;
  }
};

struct Q4_K : Traits {
  using File = blocks::Q4_K;
  static constexpr size_t kColumns = 256;
  static constexpr size_t kStripColumns = 64;
  static constexpr size_t kMinimums = 8;

  Halves scale, minimum;
  Words groups[3];
  Words nibbles[32];

  template <typename Block>
  void put_factors(size_t lane, const Block& block) {
    scale[lane] = block.scale;
    minimum[lane] = block.minimum;
    put_words(groups, lane, &block.groups);
  }
  void put(size_t lane, const File& block) {
    put_factors(lane, block);
    put_words(nibbles, lane, &block.nibbles);
  }

  struct Strip {
    const Words* nibbles;

    Ints step(size_t i) const { return field<4>(nibbles[i % 8], i / 8 * 4); }
  };
  Strip strip(size_t n) const { return {nibbles + 8 * n}; }

  template <size_t kGroups = 8>
  Factors<kGroups> factors() const {
    const Ints scales[2] = {field<6>(groups[0], 0), field<4>(groups[2], 0) | field<2>(groups[0], 6, 4)};
    const Ints minimums[2] = {field<6>(groups[1], 0), field<4>(groups[2], 4) | field<2>(groups[1], 6, 4)};
    Factors<kGroups> result;
    result.scale = load_halves(scale);
    result.minimum = load_halves(minimum);
    LAMINA_UNROLL
    for (size_t group = 0; group < kGroups; ++group) {
      const int stored = static_cast<int>(group * 8 / kGroups);
      result.groups[group] = group_factor(scales[stored / 4], stored % 4);
    }
    // Bytes 0 and 2, then 1 and 3: the activations' sums come in the same order.
    LAMINA_UNROLL
    for (int pair = 0; pair < 4; ++pair) result.minimums[pair] = minimums[pair / 2] >> pair % 2 * 8 & 0x003F003F;
    return result;
  }
};

struct Q5_K : Q4_K {
  using File = blocks::Q5_K;
  static constexpr size_t kGroupColumns = native::kSplitSums ? 16 : 32;
  static constexpr size_t kStripColumns = 32;

  Words fifth_bits[8];

  // Each strip gets the bits of a Q5_0 block, which keep few registers busy.
  void put(size_t lane, const File& block) {
    put_factors(lane, block);
    LAMINA_LOOP
    for (size_t n = 0; n < 8; ++n) {
      const auto low = [&](size_t byte) {
        return read<Quads>(&block.nibbles[n / 2 * 32 + byte]) >> n % 2 * 4 & 0x0F0F0F0F;
      };
      const auto high = [&](size_t byte) { return read<Quads>(&block.fifth_bits[byte]) >> n & 0x01010101; };
      const Quads words = low(0) | low(16) << 4;
      const Quads bits = high(0) | high(16) << 4;
      LAMINA_UNROLL
      for (size_t i = 0; i < 4; ++i) nibbles[4 * n + i][lane] = words[i];
      fifth_bits[n][lane] = joined<4>([&](size_t i) { return bits[i] << i; });
    }
  }

  struct Strip {
    const Words* nibbles;
    const Words& fifth_bits;

    Ints step(size_t i) const { return field<4>(nibbles[i % 4], i / 4 * 4) | field<1>(fifth_bits, i, 4); }
  };
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a panel is never used as its base
  Strip strip(size_t n) const { return {nibbles + 4 * n, fifth_bits[n]}; }

  auto factors() const { return Q4_K::factors<kColumns / kGroupColumns>(); }
};

struct Q6_K : Traits {
  using File = blocks::Q6_K;
  static constexpr size_t kColumns = 256;
  static constexpr size_t kGroupColumns = 16;
  static constexpr int kOffset = 32;

  Halves scale;
  Words groups[4];
  // A group's first three steps lie in the low six bits of a byte each, and its fourth in their top bits. That decodes
  // in 11 instructions, where the file's order takes 17.
  Words triples[16][3];

  void put(size_t lane, const File& block) {
    scale[lane] = block.scale;
    put_words(groups, lane, &block.group_scales);
    LAMINA_UNROLL
    for (size_t group = 0; group < 16; ++group) {
      const auto low = read<Quads>(&block.nibbles[group / 8 * 64 + group % 4 * 16]) >> (group / 4 % 2 * 4);
      const auto high = read<Quads>(&block.top_bits[group / 8 * 32 + group % 2 * 16]) >> (group / 2 % 4 * 2);
      const Quads steps = (low & 0x0F0F0F0F) | (high & 0x03030303) << 4;
      LAMINA_UNROLL
      for (size_t i = 0; i < 3; ++i) triples[group][i][lane] = steps[i] | (steps[3] << (6 - 2 * i) & 0xC0C0C0C0);
    }
  }

  struct Strip {
    const Words (*triples)[3];

    Ints step(size_t i) const {
      const auto& triple = triples[i / 4];
      if (i % 4 < 3) return field<6>(triple[i % 4], 0);
      return field<2>(triple[0], 6, 0) | field<2>(triple[1], 6, 2) | field<2>(triple[2], 6, 4);
    }
  };
  Strip strip(size_t n) const { return {triples + 2 * n}; }

  Factors<16> factors() const {
    Factors<16> result;
    result.scale = load_halves(scale);
    LAMINA_UNROLL
    for (int group = 0; group < 16; ++group) {
      result.groups[group] = group_factor(load(groups[group / 4]), group % 4);
    }
    return result;
  }
};

}  // namespace
}  // namespace panels

ProductKernels k_quant_kernels(StorageType type) {
  switch (type) {
    case StorageType::q2_k: return kernels_for<panels::Q2_K>();
    case StorageType::q3_k: return kernels_for<panels::Q3_K>();
    case StorageType::q4_k: return kernels_for<panels::Q4_K>();
    case StorageType::q5_k: return kernels_for<panels::Q5_K>();
    case StorageType::q6_k: return kernels_for<panels::Q6_K>();
    default: return {};
  }
}

}  // namespace lamina::cpu::LAMINA_ISA
