#include <algorithm>

#include "backends/cpu/kernels/simd/functions.h"
#include "backends/cpu/kernels/table.h"

namespace lamina::cpu::LAMINA_ISA {
namespace {

static_assert(scan::kPadding == kLanes);

// Tokens' rows lie pages apart, where the hardware does not look ahead.
constexpr size_t kRowsAhead = 2;

// One token's result. The usual number of taps is known to the compiler, which then keeps their rows in registers.
template <size_t kTaps, typename Row>
void convolve_token(const scan::Convolution& scan, const ScanPiece& piece, size_t token, Row row) {
  const size_t taps = kTaps != 0 ? kTaps : scan.taps;
  const size_t later = std::min(token + kRowsAhead, piece.tokens - 1);
  const float* later_in = piece.inputs[0][later];
  const float* later_out = piece.out[later];
  const float* weights = piece.inputs[1].first;
  float* out = piece.out[token];
  for (size_t i = 0, columns = piece.columns, channels = scan.channels; i < columns; i += kLanes) {
    __builtin_prefetch(later_in + i);
    __builtin_prefetch(later_out + i, 1);
    Floats sum{};
#pragma GCC unroll 4
    for (size_t tap = 0; tap < taps; ++tap) {
      sum = fused(load(weights + tap * channels + i, columns - i), load(row(tap) + i), sum);
    }
    store(out + i, sum);
  }
}

[[gnu::flatten]] void convolve(const scan::Convolution& scan, const ScanPiece& piece) {
  const size_t kept = scan.taps - 1;
  const ScanRows state{piece.state, round_up(piece.columns, kLanes)};
  // The state's rows, followed by the tokens'.
  const auto row = [&](size_t index) { return index < kept ? state[index] : piece.inputs[0][index - kept]; };
  for (size_t token = 0; token < piece.tokens; ++token) {
    if (scan.taps == 4) {
      const float* rows[] = {row(token), row(token + 1), row(token + 2), row(token + 3)};
      convolve_token<4>(scan, piece, token, [&](size_t tap) { return rows[tap]; });
    } else {
      convolve_token<0>(scan, piece, token, [&](size_t tap) { return row(token + tap); });
    }
  }
  for (size_t tap = 0; tap < kept; ++tap) {
    std::memcpy(state[tap], row(piece.tokens + tap), piece.columns * sizeof(float));
  }
}

[[gnu::flatten]] void select_states(const scan::Selective& scan, const ScanPiece& piece) {
  using enum scan::Selective::Input;
  for (size_t token = 0; token < piece.tokens; ++token) {
    const float* write = piece.inputs[kWrite][token];
    const float* read = piece.inputs[kRead][token];
    float* state = piece.state;
    for (size_t column = 0; column < piece.columns; column += kLanes) {
      const size_t count = piece.columns - column;
      const Floats step = load(piece.inputs[kStep][token] + column, count);
      const Floats x = step * load(piece.inputs[kX][token] + column, count);
      const float* rates = piece.inputs[kRates].first + column;
      Floats sum{};
      for (size_t i = 0; i < scan.size; ++i, state += kLanes, rates += scan.channels) {
        const Floats next = fused(exp(step * load(rates, count)), load(state), x * write[i]);
        store(state, next);
        sum = fused(next, spread(read[i]), sum);
      }
      store(piece.out[token] + column, sum);
    }
  }
}

using Rule = scan::Associative::Rule;

// Even and odd keys have sums of their own: a single chain would wait for the latency of each multiply-add.
struct KeySum {
  Floats even{};
  Floats odd{};

  template <bool kOdd>
  LAMINA_INLINE void add(Floats row, float weight) {
    Floats& sum = kOdd ? odd : even;
    sum = fused(row, spread(weight), sum);
  }
  LAMINA_INLINE Floats total() const { return even + odd; }
};

template <typename Visit>
LAMINA_INLINE void for_each_key(size_t keys, Visit visit) {
  size_t key = 0;
  for (; key + 1 < keys; key += 2) {
    visit.template operator()<false>(key);
    visit.template operator()<true>(key + 1);
  }
  if (key < keys) visit.template operator()<false>(key);
}

// One vector of columns of a head's S: 8 KB for 128 keys, so it stays in the first cache while the tokens pass.
//
// Two of the rules must probe all of S before they can change any of it. The pass that writes S for one token also
// probes it for the next, so that a token costs one pass. A piece's first probe adds the same terms in the same order.
template <Rule kRule, bool kDecaysByKey>
class Strip {
 public:
  Strip(const ScanPiece& piece, size_t keys, size_t column)
      : piece_(piece), keys_(keys), column_(column), state_(piece.state + column * keys) {}

  void run() const {
    Floats probed{};
    if constexpr (kProbes) probed = probe_first();
    for (size_t token = 0; token + 1 < piece_.tokens; ++token) {
      prefetch(token + 2);
      probed = advance<kProbes>(token, probed);
    }
    advance<false>(piece_.tokens - 1, probed);
  }

 private:
  using enum scan::Associative::Input;
  static constexpr bool kProbes = kRule == Rule::delta || kRule == Rule::erase;

  // The weight of each row of S in a token's probe. A decay that is the same for all rows is applied to the sum.
  auto probe_of(size_t token) const {
    const float* probe = piece_.inputs[kRule == Rule::erase ? kProbe : kKey][token];
    const float* decays = piece_.inputs[kDecay][token];
    return [=](size_t i) { return kRule == Rule::delta && kDecaysByKey ? probe[i] * decays[i] : probe[i]; };
  }

  Floats probe_first() const {
    const auto probe = probe_of(0);
    KeySum probed;
    for_each_key(keys_, [&]<bool kOdd>(size_t i) { probed.add<kOdd>(load(state_ + i * kLanes), probe(i)); });
    return probed.total();
  }

  // Tokens' rows lie pages apart, where the hardware does not look ahead.
  void prefetch(size_t token) const {
    if (token >= piece_.tokens) return;
    __builtin_prefetch(piece_.inputs[kValue][token] + column_);
    __builtin_prefetch(piece_.out[token] + column_, 1);
    for (size_t i = 0; i < keys_; i += kLanes) {
      __builtin_prefetch(piece_.inputs[kQuery][token] + i);
      __builtin_prefetch(piece_.inputs[kKey][token] + i);
    }
  }

  template <bool kProbesNext>
  Floats advance(size_t token, Floats probed) const {
    const float* query = piece_.inputs[kQuery][token];
    const float* key = piece_.inputs[kKey][token];
    const float* decays = piece_.inputs[kDecay][token];
    const float* eraser = piece_.inputs[kEraser][token];
    const auto probe = probe_of(kProbesNext ? token + 1 : token);
    const float decay = decays[0];

    Floats value = load(piece_.inputs[kValue][token] + column_, piece_.columns - column_);
    if constexpr (kRule == Rule::delta) value = value - (kDecaysByKey ? probed : probed * decay);
    value = value * piece_.inputs[kRate][token][0];

    KeySum result;
    KeySum next_probed;
    float* state = state_;
    for_each_key(keys_, [&]<bool kOdd>(size_t i) {
      const Floats old = load(state + i * kLanes);
      Floats row = fused(value, spread(key[i]), old * (kDecaysByKey ? decays[i] : decay));
      if constexpr (kRule == Rule::erase) row = fused(probed, spread(eraser[i]), row);
      store(state + i * kLanes, row);
      result.add<kOdd>(kRule == Rule::add_later ? old : row, query[i]);
      if constexpr (kProbesNext) next_probed.add<kOdd>(row, probe(i));
    });
    store(piece_.out[token] + column_, result.total(), piece_.columns - column_);
    return next_probed.total();
  }

  const ScanPiece& piece_;
  size_t keys_;
  size_t column_;
  float* state_;
};

template <Rule kRule>
[[gnu::flatten]] void associate_by(const scan::Associative& scan, const ScanPiece& piece) {
  for (size_t column = 0; column < piece.columns; column += kLanes) {
    if (scan.decays_by_key) {
      Strip<kRule, true>(piece, scan.key_size, column).run();
    } else {
      Strip<kRule, false>(piece, scan.key_size, column).run();
    }
  }
}

void associate(const scan::Associative& scan, const ScanPiece& piece) {
  switch (scan.rule) {
    case Rule::add: return associate_by<Rule::add>(scan, piece);
    case Rule::add_later: return associate_by<Rule::add_later>(scan, piece);
    case Rule::delta: return associate_by<Rule::delta>(scan, piece);
    case Rule::erase: return associate_by<Rule::erase>(scan, piece);
  }
}

// A softmax whose weights are exp(score - largest), and its weighted sum.
struct RunningMean {
  Floats largest = spread(-__FLT_MAX__);
  Floats total{};
  Floats sum{};

  LAMINA_INLINE void add(Floats score, Floats value) {
    const Floats peak = larger(score, largest);
    const Floats shrink = exp(largest - peak);
    const Floats weight = exp(score - peak);
    *this = {peak, fused(total, shrink, weight), fused(sum, shrink, weight * value)};
  }
};

[[gnu::flatten]] void pool(const scan::Pool& scan, const ScanPiece& piece) {
  using enum scan::Pool::Input;
  const size_t parts = scan.overlaps ? 2 : 1;
  for (size_t column = 0; column < piece.columns; column += kLanes) {
    const size_t count = piece.columns - column;
    float* state = piece.state + 3 * parts * column;
    RunningMean means[2];  // the last in use is that of the token's own group
    for (size_t part = 0; part < parts && piece.position > 0; ++part) {
      means[part] = read<RunningMean>(state + 3 * part * kLanes);
    }
    for (size_t token = 0; token < piece.tokens; ++token) {
      const size_t place = (piece.position + token) % scan.stride;
      if (place == 0) {
        means[1] = means[0];
        means[0] = {};
      }
      const float* biases = piece.inputs[kBiases].first + place * parts * scan.channels;
      for (size_t part = 0, at = column; part < parts; ++part, at += scan.channels) {
        means[part].add(load(piece.inputs[kScores][token] + at, count) + load(biases + at, count),
                        load(piece.inputs[kValues][token] + at, count));
      }
      store(piece.out[token] + column, means[parts - 1].sum / means[parts - 1].total);
    }
    std::memcpy(state, means, parts * sizeof(RunningMean));
  }
}

}  // namespace

ScanKernels scan_kernels() { return {convolve, select_states, associate, pool}; }

}  // namespace lamina::cpu::LAMINA_ISA
