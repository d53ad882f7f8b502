#include "backends/reference/routing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lamina::reference {
namespace {

constexpr double kWorst = -std::numeric_limits<double>::infinity();

}  // namespace

std::vector<size_t> best_of(std::span<const double> scores, size_t count) {
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return std::isnan(scores[i]) ? kWorst : scores[i]; });
  order.resize(count);
  return order;
}

Row define(const op::Softmax&, const Site& site) {
  Row result = site.input(0);
  const double largest = std::ranges::max(result);
  for (double& x : result) x = std::exp(x - largest);
  const double total = std::accumulate(result.begin(), result.end(), 0.0);
  for (double& x : result) x /= total;
  return result;
}

Row define(const op::Balance& balance, const Site& site) {
  Row result = site.input(0);
  for (size_t pass = 1; pass < 2 * balance.rounds; ++pass) {
    const auto line = [&](size_t i) { return pass % 2 == 1 ? i % balance.size : i / balance.size; };
    Row totals(balance.size, balance.epsilon);
    for (size_t i = 0; i < result.size(); ++i) totals[line(i)] += result[i];
    for (size_t i = 0; i < result.size(); ++i) result[i] /= totals[line(i)];
  }
  return result;
}

Row define(const op::Choose&, const Site& site) {
  const std::vector<size_t> ids = best_of(site.input(0), site.node().width);
  return {ids.begin(), ids.end()};
}

Row define(const op::KeepGroups& keep, const Site& site) {
  const Row& x = site.input(0);
  const size_t size = x.size() / keep.groups;
  Row scores(keep.groups);
  for (size_t group = 0; group < keep.groups; ++group) {
    for (const size_t i : best_of({&x[group * size], size}, keep.summed)) scores[group] += x[group * size + i];
  }
  Row result(x.size(), kWorst);
  for (const size_t group : best_of(scores, keep.kept)) std::copy_n(&x[group * size], size, &result[group * size]);
  return result;
}

Row define(const op::Take& take, const Site& site) {
  Row result;
  for (const double id : site.input(1)) {
    std::copy_n(&site.input(0)[static_cast<size_t>(id) * take.group], take.group, std::back_inserter(result));
  }
  return result;
}

Row define(const op::Mix& mix, const Site& site) {
  const Row& x = site.input(0);
  const size_t size = x.size() / mix.slots;
  Row result(site.node().width);
  for (size_t i = 0; i < result.size(); ++i) {
    for (size_t slot = 0; slot < mix.slots; ++slot) {
      result[i] += site.input(1)[i / size * mix.slots + slot] * x[slot * size + i % size];
    }
  }
  return result;
}

}  // namespace lamina::reference
