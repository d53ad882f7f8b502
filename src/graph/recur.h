#pragma once

#include <cstddef>
#include <variant>

#include "base/arithmetic.h"

// Each scan carries a state from token to token. It is zero before position 0, and its layout is the back end's choice.
namespace lamina::scan {

// A state has room for a back end to pad its channels, or each head's values, to a multiple of this.
inline constexpr size_t kPadding = 16;

// (x, constant weights [tap][channel]) -> each channel's weighted sum over the last `taps` tokens, oldest first.
struct Convolution {
  size_t channels;
  size_t taps;  // at least 2, so that there is a state

  size_t state_floats() const { return (taps - 1) * round_up(channels, kPadding); }
};

// Mamba's scan, with a vector s of `size` for each channel.
// (x, step, write, read, constant rates [size][channel]) -> read . s, after s = exp(step rates) s + step x write.
struct Selective {
  enum Input : size_t { kX, kStep, kWrite, kRead, kRates };

  size_t channels;
  size_t size;

  size_t state_floats() const { return size * round_up(channels, kPadding); }
};

// Linear attention, with a matrix S of keys by values for each head. Consecutive heads share a query and a key.
// (q, k, v, decay, rate) -> q S. A head has one rate, and one decay or one for each row of S.
struct Associative {
  enum Input : size_t { kQuery, kKey, kValue, kDecay, kRate, kProbe, kEraser };

  enum class Rule {
    add,        // S = decay S + k' rate v: Mamba-2, gated linear attention
    add_later,  // the same, once the result has been read: RWKV-6
    delta,      // S = decay S + k' rate (v - k decay S): gated delta net
    erase,      // S = decay S + k' rate v + eraser' (probe S), from two more inputs shaped like k: RWKV-7
  };

  Rule rule;
  size_t heads;
  size_t key_heads;
  size_t key_size;
  size_t value_size;
  bool decays_by_key = false;

  size_t state_floats() const { return heads * key_size * round_up(value_size, kPadding); }
};

// Tokens form groups of `stride`. (values, scores, constant biases [place in the group][column]) -> each channel's mean
// over its group so far, weighted by softmax(score + bias). If groups overlap, the inputs have two parts: the second is
// for the token's own group, and the first joins the next.
struct Pool {
  enum Input : size_t { kValues, kScores, kBiases };

  size_t channels;
  size_t stride;
  bool overlaps = false;

  size_t parts() const { return overlaps ? 2 : 1; }
  // For each part the largest score, the total of the weights and the weighted sum.
  size_t state_floats() const { return parts() * 3 * round_up(channels, kPadding); }
};

}  // namespace lamina::scan

namespace lamina::op {

struct Recur {
  std::variant<scan::Convolution, scan::Selective, scan::Associative, scan::Pool> scan;

  size_t state_floats() const {
    return std::visit([](const auto& kind) { return kind.state_floats(); }, scan);
  }
};

}  // namespace lamina::op
