#include "backends/cpu/stages/routing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/arithmetic.h"

namespace lamina::cpu {
namespace {

constexpr float kWorst = -std::numeric_limits<float>::infinity();

// A score and its column as one integer, which is larger for the better. No two columns have the same rank, whatever
// their scores, so there is always a next best one.
using Rank = uint64_t;
constexpr Rank kAboveAll = std::numeric_limits<Rank>::max();

Rank rank_of(float score, size_t column) {
  constexpr uint32_t kSign = 1U << 31;
  const auto bits = std::bit_cast<uint32_t>(std::isnan(score) ? kWorst : score + 0.0F);  // -0 + 0 is +0
  return Rank{(bits & kSign) != 0 ? ~bits : bits | kSign} << 32 | ~static_cast<uint32_t>(column);
}

size_t column_of(Rank rank) { return ~static_cast<uint32_t>(rank); }

Rank best_below(std::span<const float> scores, Rank limit) {
  Rank best = 0;
  for (size_t column = 0; column < scores.size(); ++column) {
    const Rank rank = rank_of(scores[column], column);
    best = std::max(best, rank < limit ? rank : 0);
  }
  return best;
}

float sum_of_best(std::span<const float> scores, size_t count) {
  float sum = 0;
  for (Rank rank = kAboveAll; count-- > 0;) {
    rank = best_below(scores, rank);
    sum += scores[column_of(rank)];
  }
  return sum;
}

}  // namespace

void softmax_row(const RowKernels& kernels, std::span<const float> x, float* out) {
  const float largest = std::ranges::max(x);
  std::ranges::transform(x, out, [&](float value) { return value - largest; });
  kernels.activate(op::Activate::Function::exp, out, out, round_up(x.size(), kLanes));
  const float total = kernels.sum(out, x.size());
  std::transform(out, out + x.size(), out, [&](float value) { return value / total; });
}

void balance_row(const op::Balance& balance, const float* matrix, float* out) {
  const size_t size = balance.size;
  const auto divide_lines = [&](size_t between, size_t along) {
    for (size_t line = 0; line < size; ++line) {
      float total = balance.epsilon;
      for (size_t i = 0; i < size; ++i) total += out[line * between + i * along];
      for (size_t i = 0; i < size; ++i) out[line * between + i * along] /= total;
    }
  };
  std::copy_n(matrix, size * size, out);
  for (size_t round = 0; round < balance.rounds; ++round) {
    if (round > 0) divide_lines(size, 1);
    divide_lines(1, size);
  }
}

void choose_row(std::span<const float> scores, std::span<float> ids) {
  Rank rank = kAboveAll;
  for (float& id : ids) {
    rank = best_below(scores, rank);
    id = static_cast<float>(column_of(rank));
  }
}

// The groups' scores wait at the start of `out`. It is filled from the end, so each is read before it is overwritten.
void keep_groups_row(const op::KeepGroups& keep, std::span<const float> scores, float* out) {
  const size_t size = scores.size() / keep.groups;
  for (size_t group = 0; group < keep.groups; ++group) {
    out[group] = sum_of_best(scores.subspan(group * size, size), keep.summed);
  }
  Rank last_kept = kAboveAll;
  for (size_t i = 0; i < keep.kept; ++i) last_kept = best_below({out, keep.groups}, last_kept);
  for (size_t group = keep.groups; group-- > 0;) {
    const bool kept = rank_of(out[group], group) >= last_kept;
    for (size_t i = group * size; i < (group + 1) * size; ++i) out[i] = kept ? scores[i] : kWorst;
  }
}

}  // namespace lamina::cpu
