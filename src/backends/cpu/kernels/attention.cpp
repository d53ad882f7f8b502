// Scores have tokens in their lanes and add over columns; results have columns in their lanes and add over tokens. So
// neither needs a sum across lanes, and a query gets the same bits alone or in a tile. stages/cache.h has the layout.
#include "backends/cpu/kernels/simd/functions.h"
#include "backends/cpu/kernels/table.h"
#include "graph/plan.h"

namespace lamina::cpu::LAMINA_ISA {
namespace {

static_assert(kPageTokens == 2 * kLanes);

Floats widen(const float* from) { return load(from); }
struct Half {
  uint16_t bits;
};
Floats widen(const Half* from) { return load_halves(&from->bits); }
struct Brain {
  uint16_t bits;
};
Floats widen(const Brain* from) { return from_bits(load_words(&from->bits) << 16); }

// `key` gives one column for half of a page's tokens, and `value` gives kLanes columns of one token.
template <typename Number>
struct FloatBlock {
  static constexpr size_t kColumns = kLanes;
  Number numbers[kColumns * kPageTokens];

  Floats key(size_t column, size_t half) const { return widen(numbers + column * kPageTokens + half * kLanes); }
  Floats value(size_t token, size_t /*strip*/) const { return widen(numbers + token * kColumns); }
};

template <size_t kBits>
struct RoundedBlock {
  static constexpr size_t kColumns = 32;
  static constexpr size_t kBytes = kColumns * kBits / 8;
  uint16_t scales[kPageTokens];
  int8_t bytes[kBytes * kPageTokens];

  static Floats decode(const int8_t* from, size_t nibble) {
    return to_floats(kBits == 8 ? load_bytes(from) : (load_bytes(from) >> static_cast<int>(4 * nibble) & 15) - 8);
  }
  Floats key(size_t column, size_t half) const {
    return decode(bytes + column % kBytes * kPageTokens + half * kLanes, column / kBytes) *
           load_halves(scales + half * kLanes);
  }
  // Reading a whole register of scales stays within the block, since `bytes` follows.
  Floats value(size_t token, size_t strip) const {
    return decode(bytes + token * kBytes + strip * kLanes % kBytes, strip) * native::widen_halves(scales + token)[0];
  }
};

// Queries that share one pass over keys or values: their sums fill at most three quarters of the registers.
constexpr size_t kPassQueries = kParts == 1 ? kTileQueries : kTileQueries / 2;

// The next size of pass below `queries` that is compiled.
constexpr size_t fewer_than(size_t queries) { return queries > 8 ? 8 : queries > 6 ? 6 : queries - 1; }

// Strips of kLanes that a pass takes at once: two if one gives too few sums to hide the latency, and they fit. With
// one, a query's number is broadcast by the multiplication itself.
constexpr size_t strips_for(size_t queries) { return queries * kParts < 8 ? 2 : 1; }

// Calls pass<n>(first) for runs of n queries, as long as they can be, that cover those from `first` to `end`.
template <size_t kQueries = kPassQueries, typename Pass>
void in_passes(size_t first, size_t end, const Pass& pass) {
  for (; first + kQueries <= end; first += kQueries) pass.template operator()<kQueries>(first);
  if constexpr (kQueries > 1) {
    if (first < end) in_passes<fewer_than(kQueries)>(first, end, pass);
  }
}

template <typename Block, size_t kQueries>
void score_page(const Block* blocks, const Block* ahead, size_t count, size_t half, const float* queries,
                float* scores) {
  constexpr size_t kStrips = strips_for(kQueries);
  Floats sums[kQueries][kStrips] = {};
  for (size_t block = 0; block < count; ++block) {
#pragma GCC unroll 2
    for (size_t column = 0; column < Block::kColumns; ++column, queries += kTileQueries) {
      __builtin_prefetch(reinterpret_cast<const char*>(ahead + block) + column * (sizeof(Block) / Block::kColumns), 0,
                         2);
      LAMINA_UNROLL
      for (size_t strip = 0; strip < kStrips; ++strip) {
        const Floats key = blocks[block].key(column, half + strip);
        LAMINA_UNROLL
        for (size_t q = 0; q < kQueries; ++q) sums[q][strip] = fused(key, spread(queries[q]), sums[q][strip]);
      }
    }
  }
  LAMINA_UNROLL
  for (size_t i = 0; i < kQueries * kStrips; ++i) {
    store(scores + i / kStrips * kSegmentTokens + (half + i % kStrips) * kLanes, sums[i / kStrips][i % kStrips]);
  }
}

template <typename Block, size_t kQueries>
[[gnu::flatten, gnu::noinline]] void score_pass(const Shelf& keys, size_t first, size_t end, const float* queries,
                                                float* scores) {
  for (size_t page = first / kPageTokens; page * kPageTokens < end; ++page) {
    for (size_t half = 0; half < 2; half += strips_for(kQueries)) {
      score_page<Block, kQueries>(reinterpret_cast<const Block*>(keys.pages[page]),
                                  reinterpret_cast<const Block*>(keys.ahead[page]), keys.size / Block::kColumns, half,
                                  queries, scores + page * kPageTokens);
    }
  }
}

template <typename Block, size_t kQueries, size_t kStrips>
void mix_strips(const Shelf& values, size_t first_strip, size_t first, size_t end, const float* weights, float* out) {
  constexpr size_t kBlockStrips = Block::kColumns / kLanes;
  const auto place = [&](size_t i) { return out + i / kStrips * values.size + (first_strip + i % kStrips) * kLanes; };
  Floats sums[kQueries * kStrips];
  LAMINA_UNROLL
  for (size_t i = 0; i < kQueries * kStrips; ++i) sums[i] = load(place(i));
  for (size_t slot = first; slot < end;) {
    const auto* blocks = reinterpret_cast<const Block*>(values.pages[slot / kPageTokens]);
    const auto* ahead = reinterpret_cast<const char*>(values.ahead[slot / kPageTokens]);
    const size_t page_end = (slot / kPageTokens + 1) * kPageTokens;
    const size_t stop = page_end < end ? page_end : end;
    for (size_t token = slot % kPageTokens; slot < stop; ++slot, ++token) {
      LAMINA_UNROLL
      for (size_t strip = 0; strip < kStrips; ++strip) {
        const size_t block = (first_strip + strip) / kBlockStrips;
        __builtin_prefetch(ahead + block * sizeof(Block) + token * (sizeof(Block) / kPageTokens), 0, 2);
        const Floats value = blocks[block].value(token, (first_strip + strip) % kBlockStrips);
        LAMINA_UNROLL
        for (size_t q = 0; q < kQueries; ++q) {
          sums[q * kStrips + strip] =
              fused(value, spread(weights[q * kSegmentTokens + slot]), sums[q * kStrips + strip]);
        }
      }
    }
  }
  LAMINA_UNROLL
  for (size_t i = 0; i < kQueries * kStrips; ++i) store(place(i), sums[i]);
}

template <typename Block, size_t kQueries>
[[gnu::flatten, gnu::noinline]] void mix_pass(const Shelf& values, size_t first, size_t end, const float* weights,
                                              float* sums) {
  const size_t strips = values.size / kLanes;
  size_t strip = 0;
  if constexpr (strips_for(kQueries) == 2) {
    for (; strip + 2 <= strips; strip += 2) mix_strips<Block, kQueries, 2>(values, strip, first, end, weights, sums);
  }
  for (; strip < strips; ++strip) mix_strips<Block, kQueries, 1>(values, strip, first, end, weights, sums);
}

template <typename Block>
void score(const Shelf& keys, size_t first, size_t end, const float* queries, size_t count, float* scores) {
  in_passes(0, count, [&]<size_t kQueries>(size_t query) {
    score_pass<Block, kQueries>(keys, first, end, queries + query, scores + query * kSegmentTokens);
  });
}

template <typename Block>
void mix(const Shelf& values, size_t first, size_t end, const float* weights, size_t count, float* sums) {
  in_passes(0, count, [&]<size_t kQueries>(size_t query) {
    mix_pass<Block, kQueries>(values, first, end, weights + query * kSegmentTokens, sums + query * values.size);
  });
}

CacheKernels cache_kernels(StorageType type) {
  switch (type) {
    case StorageType::f32: return {score<FloatBlock<float>>, mix<FloatBlock<float>>};
    case StorageType::f16: return {score<FloatBlock<Half>>, mix<FloatBlock<Half>>};
    case StorageType::bf16: return {score<FloatBlock<Brain>>, mix<FloatBlock<Brain>>};
    case StorageType::q8_0: return {score<RoundedBlock<8>>, mix<RoundedBlock<8>>};
    case StorageType::q4_0: return {score<RoundedBlock<4>>, mix<RoundedBlock<4>>};
    default: return {};
  }
}

void add_bias(float* scores, size_t start, size_t end, ScoreBias bias) {
  for (size_t i = start; i < end; i += kLanes) {
    const Floats slots = to_floats(lane_numbers() + static_cast<int32_t>(i));
    Floats score = load(scores + i);
    if (bias.cap != 0) score = tanh(score / bias.cap) * bias.cap;
    if (bias.gain != 1) score = score * bias.gain;
    if (bias.slope != 0) score = fused(magnitude(slots - bias.distance), spread(-bias.slope), score);
    store(scores + i, score);
  }
}

[[gnu::flatten]] Softmax soften(float* scores, size_t first, size_t end, ScoreBias bias) {
  const Floats hidden = spread(-__builtin_inff());
  const size_t start = first / kLanes * kLanes;
  const size_t last = (end - 1) / kLanes * kLanes;
  if (bias.cap != 0 || bias.gain != 1 || bias.slope != 0) add_bias(scores, start, end, bias);
  if (start < first)
    store(scores + start, select(lane_numbers() < static_cast<int32_t>(first - start), hidden, load(scores + start)));
  if (last + kLanes > end)
    store(scores + last, select(lane_numbers() < static_cast<int32_t>(end - last), load(scores + last), hidden));

  Floats largest = hidden;
  for (size_t i = start; i < end; i += kLanes) largest = larger(load(scores + i), largest);
  const float peak = fold(largest, kLarger);
  Floats totals{};
  for (size_t i = start; i < end; i += kLanes) {
    const Floats weights = falling_exp(load(scores + i) - peak);
    store(scores + i, weights);
    totals = totals + weights;
  }
  return {peak, fold(totals, kPlus)};
}

[[gnu::flatten]] void merge(Softmax& whole, float* whole_sums, Softmax part, const float* part_sums, size_t size) {
  const bool rises = part.largest > whole.largest;
  const float shrink = exp(spread(rises ? whole.largest - part.largest : part.largest - whole.largest)).parts[0][0];
  const float old_share = rises ? shrink : 1;
  const float new_share = rises ? 1 : shrink;
  whole = {rises ? part.largest : whole.largest, whole.total * old_share + part.total * new_share};
  for (size_t i = 0; i < size; i += kLanes) {
    store(whole_sums + i, fused(load(part_sums + i), spread(new_share), load(whole_sums + i) * old_share));
  }
}

}  // namespace

AttentionKernels attention_kernels() { return {cache_kernels, soften, merge}; }

}  // namespace lamina::cpu::LAMINA_ISA
