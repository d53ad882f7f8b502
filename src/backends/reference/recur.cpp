#include "backends/reference/recur.h"

#include <algorithm>
#include <cmath>

#include "backends/host_slab.h"

namespace lamina::reference {
namespace {

// The state is [tap][channel].
Row advance(const scan::Convolution& scan, const Site& site, float* state) {
  const size_t kept = (scan.taps - 1) * scan.channels;
  Row window(state, state + kept);
  window.insert(window.end(), site.input(0).begin(), site.input(0).end());
  Row result(scan.channels);
  for (size_t i = 0; i < window.size(); ++i) result[i % scan.channels] += site.input(1)[i] * window[i];
  std::copy_n(window.data() + scan.channels, kept, state);
  return result;
}

// The state is [size][channel].
Row advance(const scan::Selective& scan, const Site& site, float* state) {
  using enum scan::Selective::Input;
  Row result(scan.channels);
  for (size_t i = 0; i < scan.size * scan.channels; ++i) {
    const size_t channel = i % scan.channels;
    const double step = site.input(kStep)[channel];
    const double next = std::exp(step * site.input(kRates)[i]) * state[i] +
                        step * site.input(kX)[channel] * site.input(kWrite)[i / scan.channels];
    result[channel] += site.input(kRead)[i / scan.channels] * next;
    state[i] = static_cast<float>(next);
  }
  return result;
}

// One value's column of its head's S.
double advance_column(const scan::Associative& scan, const Site& site, size_t column, float* state) {
  using enum scan::Associative::Input;
  using Rule = scan::Associative::Rule;
  const size_t head = column / scan.value_size;
  const size_t first_key = head / (scan.heads / scan.key_heads) * scan.key_size;
  const auto at = [&](size_t input, size_t i) { return site.input(input)[first_key + i]; };
  const auto decay = [&](size_t i) { return site.input(kDecay)[scan.decays_by_key ? head * scan.key_size + i : head]; };

  double value = site.input(kValue)[column];
  double probed = 0;
  for (size_t i = 0; i < scan.key_size; ++i) {
    if (scan.rule == Rule::delta) value -= at(kKey, i) * decay(i) * state[i];
    if (scan.rule == Rule::erase) probed += at(kProbe, i) * state[i];
  }
  double result = 0;
  for (size_t i = 0; i < scan.key_size; ++i) {
    double next = decay(i) * state[i] + at(kKey, i) * site.input(kRate)[head] * value;
    if (scan.rule == Rule::erase) next += at(kEraser, i) * probed;
    result += at(kQuery, i) * (scan.rule == Rule::add_later ? state[i] : next);
    state[i] = static_cast<float>(next);
  }
  return result;
}

// The state is [head][value][key].
Row advance(const scan::Associative& scan, const Site& site, float* state) {
  Row result(scan.heads * scan.value_size);
  for (size_t i = 0; i < result.size(); ++i) result[i] = advance_column(scan, site, i, state + i * scan.key_size);
  return result;
}

// The state is [channel][part][largest score, total, sum].
Row advance(const scan::Pool& scan, const Site& site, float* state) {
  using enum scan::Pool::Input;
  const size_t place = site.facts.position % scan.stride;
  Row result(scan.channels);
  for (size_t channel = 0; channel < scan.channels; ++channel) {
    if (place == 0 && scan.overlaps) std::copy_n(state, 3, state + 3);
    if (place == 0) std::fill_n(state, 3, 0.0F);
    for (size_t column = channel; column < scan.parts() * scan.channels; column += scan.channels, state += 3) {
      const double score =
          site.input(kScores)[column] + site.input(kBiases)[place * site.input(kScores).size() + column];
      const auto largest = static_cast<float>(state[1] == 0 ? score : std::max<double>(state[0], score));
      const double shrink = state[1] == 0 ? 0 : std::exp(double{state[0]} - largest);
      state[0] = largest;
      state[1] = static_cast<float>(state[1] * shrink + std::exp(score - largest));
      state[2] = static_cast<float>(state[2] * shrink + std::exp(score - largest) * site.input(kValues)[column]);
      result[channel] = double{state[2]} / state[1];
    }
  }
  return result;
}

}  // namespace

Row define(const op::Recur& recur, const Site& site) {
  auto* state = reinterpret_cast<float*>(HostSlab::bytes_of(*site.facts.run->state) + site.plan.states.at(site.id));
  if (site.facts.position == 0) std::fill_n(state, recur.state_floats(), 0.0F);
  return std::visit([&](const auto& scan) { return advance(scan, site, state); }, recur.scan);
}

}  // namespace lamina::reference
