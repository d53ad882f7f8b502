// Each output is a lane, which adds its blocks from first to last. So one token and a tile of tokens do the same
// arithmetic, and sums within a block are integers, which any instruction may form in any order.
#include "backends/cpu/kernels/activations.h"
#include "backends/cpu/kernels/panels.h"
#include "backends/cpu/kernels/table.h"
#include "base/arithmetic.h"

namespace lamina::cpu::LAMINA_ISA {
namespace {

template <typename Panel>
constexpr bool kIsFloat = Panel::kStepColumns == 1;
template <typename Panel>
constexpr bool kSplit = native::kSplitSums && Panel::kStepColumns == 4;
template <typename Panel>
constexpr size_t kSteps = Panel::kColumns / Panel::kStepColumns;
template <typename Panel>
constexpr size_t kGroups = Panel::kColumns / Panel::kGroupColumns;

// Tokens that share each load of weights. Their sums fill half of the registers, or three quarters for floats, which
// need no temporaries.
template <typename Panel>
constexpr size_t kTileTokens = kParts == 4 ? 1 : (kIsFloat<Panel> ? 12 : 8) / kParts;

// With fewer tokens, decoding a block again for each four is quicker than storing it.
constexpr size_t kFewestToUnpack = 8;

// About what memory delivers during the time that it takes to answer, several times over.
constexpr size_t kPrefetchBytes = 4096;
constexpr size_t kLineBytes = 64;

template <typename Panel>
constexpr size_t kLines = divide_up(sizeof(Panel), kLineBytes);

// A burst of prefetches would fill the core's queue of misses and stall it, so callers spread them over their work.
template <typename Panel>
void prefetch_after(const Panel& block, size_t line) {
  __builtin_prefetch(reinterpret_cast<const char*>(&block) + kPrefetchBytes + line * kLineBytes);
}

// Decodes a block where it lies.
template <typename Panel>
struct Streamed {
  const Panel& block;

  auto step(size_t i) const {
    LAMINA_UNROLL
    for (size_t line = i * kLines<Panel> / kSteps<Panel>; line < (i + 1) * kLines<Panel> / kSteps<Panel>; ++line) {
      prefetch_after(block, line);
    }
    return block.step(i);
  }
};

// A block decoded once, in the first-level cache, for many tiles.
template <typename Panel>
struct Unpacked {
  std::conditional_t<kIsFloat<Panel>, Floats, Ints> steps[kSteps<Panel>];

  explicit Unpacked(const Panel& from) {
    LAMINA_UNROLL
    for (size_t i = 0; i < kSteps<Panel>; ++i) {
      const auto operand = from.step(i);
      LAMINA_UNROLL
      for (size_t part = 0; part < kParts; ++part) steps[i].parts[part] = operand.parts[part];
    }
  }

  auto step(size_t i) const {
    return from_parts([&](size_t part) { return steps[i].parts[part]; });
  }
};

// Hides where a pointer leads, or the compiler would try to keep a whole block in registers, and copy it as it spills.
template <typename Target>
const Target* opaque(const Target* pointer) {
  asm volatile("" : "+r"(pointer) : : "memory");
  return pointer;
}

struct NoFactors {};

template <typename Panel>
auto factors_of(const Panel& block) {
  if constexpr (kIsFloat<Panel>) {
    return NoFactors{};
  } else {
    return block.factors();
  }
}

template <typename Panel, size_t kTokens, typename Weights>
void add_block(const Weights& weights, NoFactors, const Activations<Panel>* x, float* totals) {
  Floats sums[kTokens] = {};
  LAMINA_UNROLL
  for (size_t i = 0; i < kSteps<Panel>; ++i) {
    const Floats column = weights.step(i);
    LAMINA_UNROLL
    for (size_t t = 0; t < kTokens; ++t) sums[t] = fused(column, spread(x[t].values[i]), sums[t]);
  }
  LAMINA_UNROLL
  for (size_t t = 0; t < kTokens; ++t) store(totals + t * kLanes, load(totals + t * kLanes) + sums[t]);
}

// The integer micro-kernel: sums[t] += factor * (one group of weights . token t).
template <typename Panel, size_t kTokens, typename Weights>
void add_group(const Weights& weights, size_t group, Ints factor, const Activations<Panel>* x, Ints (&sums)[kTokens]) {
  constexpr size_t kGroupSteps = kSteps<Panel> / kGroups<Panel>;
  Ints parts[kTokens];
  LAMINA_UNROLL
  for (size_t step = 0; step < kGroupSteps; ++step) {
    const size_t i = group * kGroupSteps + step;
    const Ints operand = weights.step(i);
    LAMINA_UNROLL
    for (size_t t = 0; t < kTokens; ++t) {
      if (step == 0) parts[t] = Panel::kOffset == 0 ? Ints{} : spread(static_cast<int32_t>(x[t].sums[group]));
      const Ints inputs = spread(read<int32_t>(x[t].values + i * Panel::kStepColumns));
      parts[t] = pinned(Panel::kStepColumns == 2 ? parts[t] + dot_words(operand, inputs)
                                                 : dot_bytes(parts[t], operand, inputs));
    }
  }
  LAMINA_UNROLL
  for (size_t t = 0; t < kTokens; ++t)
    sums[t] = sums[t] + (kSplit<Panel> ? dot_words(parts[t], factor) : parts[t] * factor);
}

template <typename Panel, size_t kTokens, typename Weights>
void add_block(const Weights& weights, const panels::Factors<kGroups<Panel>>& factors, const Activations<Panel>* x,
               float* totals) {
  Ints sums[kTokens] = {};
  if constexpr (kGroups<Panel> == 1) {
    add_group<Panel>(weights, 0, spread(kSplit<Panel> ? 0x00010001 : 1), x, sums);
  } else if constexpr (std::is_same_v<Weights, Streamed<Panel>>) {
    LAMINA_UNROLL  // for constant shifts in the decoder
        for (size_t group = 0; group < kGroups<Panel>; ++group)
            add_group<Panel>(weights, group, factors.groups[group], x, sums);
  } else {
#pragma GCC unroll 1
    for (size_t group = 0; group < kGroups<Panel>; ++group)
      add_group<Panel>(weights, group, factors.groups[group], x, sums);
  }
  LAMINA_UNROLL
  for (size_t t = 0; t < kTokens; ++t) {
    Floats sum = to_floats(sums[t]) * factors.scale;
    if constexpr (Panel::kHasMinimums) {
      Ints excess{};
      LAMINA_UNROLL
      for (size_t i = 0; i < 4; ++i)
        excess = excess + dot_words(factors.minimums[i], spread(static_cast<int32_t>(x[t].sums[i])));
      sum = sum - to_floats(excess) * factors.minimum;
    }
    store(totals + t * kLanes, fused(sum, spread(x[t].scale), load(totals + t * kLanes)));
  }
}

// A whole panel for a few tokens, straight from its packed form.
template <typename Panel, size_t kTokens>
[[gnu::flatten, gnu::noinline]] void stream_panel(const Panel* blocks, size_t count, const Activations<Panel>* x,
                                                  size_t stride, float* __restrict totals) {
  for (const Panel* block = blocks; block != blocks + count; ++block, x += stride) {
    add_block<Panel, kTokens>(Streamed<Panel>{*block}, factors_of(*block), x, totals);
  }
}

// A whole panel for a whole number of tiles, each of which prefetches its share of a later block.
template <typename Panel>
[[gnu::flatten, gnu::noinline]] void unpack_panel(const Panel* blocks, size_t count, const Activations<Panel>* x,
                                                  size_t stride, size_t tokens, float* totals) {
  const size_t share = divide_up(kLines<Panel>, tokens / kTileTokens<Panel>);
  for (const Panel* block = blocks; block != blocks + count; ++block, x += stride) {
    const Unpacked<Panel> weights(*block);
    const auto factors = factors_of(*block);
    for (size_t t = 0, line = 0; t < tokens; t += kTileTokens<Panel>) {
      for (size_t i = 0; line < kLines<Panel> && i < share; ++i) prefetch_after(*block, line++);
      add_block<Panel, kTileTokens<Panel>>(*opaque(&weights), *opaque(&factors), x + t, totals + t * kLanes);
    }
  }
}

template <typename Panel>
void multiply(const Product& product) {
  constexpr size_t kTile = kTileTokens<Panel>;
  const auto* x = reinterpret_cast<const Activations<Panel>*>(product.activations);
  const size_t tokens = product.tokens;
  const size_t tiled = kTile > 1 && tokens < kFewestToUnpack ? 0 : round_down(tokens, kTile);
  alignas(64) float totals[kSpanTokens * kLanes];
  for (size_t panel = 0; panel < product.panels; ++panel) {
    const Panel* blocks = reinterpret_cast<const Panel*>(product.weights) + panel * product.blocks;
    for (size_t t = 0; t < tokens; ++t) store(totals + t * kLanes, Floats{});
    if (tiled != 0) unpack_panel(blocks, product.blocks, x, tokens, tiled, totals);
    if constexpr (kTile > 1) {
      size_t t = tiled;
      for (; t + 4 <= tokens; t += 4)
        stream_panel<Panel, 4>(blocks, product.blocks, x + t, tokens, totals + t * kLanes);
      for (; t + 2 <= tokens; t += 2)
        stream_panel<Panel, 2>(blocks, product.blocks, x + t, tokens, totals + t * kLanes);
      if (t < tokens) stream_panel<Panel, 1>(blocks, product.blocks, x + t, tokens, totals + t * kLanes);
    }
    for (size_t t = 0; t < tokens; ++t)
      store(product.out + t * product.out_stride + panel * kLanes, load(totals + t * kLanes));
  }
}

template <typename Block>
[[gnu::flatten]] void prepare(const float* row, size_t columns, std::byte* blocks, size_t tokens) {
  constexpr size_t kColumns = std::extent_v<decltype(Block::values)>;
  auto* block = reinterpret_cast<Block*>(blocks);
  for (size_t first = 0; first < columns; first += kColumns, block += tokens) block->fill(row + first, columns - first);
}

// Rows and columns that the weight lacks are zero.
template <typename Panel>
[[gnu::flatten]] void pack(const std::byte* rows, size_t row_bytes, size_t row_count, std::byte* panel) {
  using File = typename Panel::File;
  auto* block = reinterpret_cast<Panel*>(panel);
  for (size_t first = 0; first < row_bytes; first += sizeof(File), ++block) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      if (lane < row_count && first + sizeof(File) <= row_bytes) {
        block->put(lane, *reinterpret_cast<const File*>(rows + lane * row_bytes + first));
        continue;
      }
      File padded{};
      if (lane < row_count) std::memcpy(&padded, rows + lane * row_bytes + first, row_bytes - first);
      block->put(lane, padded);
    }
  }
}

template <typename Panel>
ProductKernels kernels_for() {
  static_assert(sizeof(Panel) == kLanes * sizeof(typename Panel::File));
  return {Panel::kColumns, sizeof(Panel), sizeof(Activations<Panel>), pack<Panel>, prepare<Activations<Panel>>,
          multiply<Panel>};
}

}  // namespace

ProductKernels product_kernels(StorageType type) {
  switch (type) {
    case StorageType::f32: return kernels_for<panels::F32>();
    case StorageType::f16: return kernels_for<panels::F16>();
    case StorageType::bf16: return kernels_for<panels::BF16>();
    case StorageType::q8_0: return kernels_for<panels::Q8_0>();
    case StorageType::q4_0: return kernels_for<panels::Q4_0>();
    case StorageType::q5_0: return kernels_for<panels::Q5_0>();
    case StorageType::q4_k: return kernels_for<panels::Q4_K>();
    case StorageType::q5_k: return kernels_for<panels::Q5_K>();
    case StorageType::q6_k: return kernels_for<panels::Q6_K>();
  }
  return {};
}

}  // namespace lamina::cpu::LAMINA_ISA
