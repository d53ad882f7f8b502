#include "backends/reference/attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/host_slab.h"

namespace lamina::reference {
namespace {

// One head's keys or values in a sequence's pages, a token after another.
struct Shelf {
  const RowFacts& facts;
  size_t group;
  size_t offset;
  StorageType type;
  size_t size;

  std::span<std::byte> slot(size_t position) const {
    const size_t bytes = bytes_for(type, stored_size(type, size));
    return {HostSlab::bytes_of(facts.page(group, position)) + offset + position % kPageTokens * bytes, bytes};
  }

  void write(const double* head) const {
    std::vector<float> padded(stored_size(type, size));
    std::copy_n(head, size, padded.begin());
    encode(type, padded, slot(facts.position));
  }

  Row read(size_t position) const {
    std::vector<float> padded(stored_size(type, size));
    decode(type, slot(position), padded);
    return {padded.data(), padded.data() + size};
  }
};

std::pair<Shelf, Shelf> shelves(const Site& site, NodeId memory, size_t head) {
  const op::Remember& layer = *site.graph[memory].as<op::Remember>();
  const RowPlace& place = site.plan.rows.at(memory);
  const Shelf keys{site.facts, place.group, place.keys_of(head), site.plan.types.keys, layer.key_size};
  if (layer.latent) return {keys, keys};
  return {keys, {site.facts, place.group, place.values_of(head), site.plan.types.values, layer.value_size}};
}

}  // namespace

Row define(const op::Remember& layer, const Site& site) {
  for (size_t head = 0; head < layer.heads; ++head) {
    const auto [keys, values] = shelves(site, site.id, head);
    keys.write(&site.input(0)[head * layer.key_size]);
    if (!layer.latent) values.write(&site.input(1)[head * layer.value_size]);
  }
  return {};
}

Row define(const op::Attend& attend, const Site& site) {
  const NodeId memory = site.node().inputs[1];
  const op::Remember& layer = *site.graph[memory].as<op::Remember>();
  const size_t heads = site.node().width / layer.value_size;
  const auto [first, end] = site.facts.seen(layer.reach);
  Row result(site.node().width);
  for (size_t head = 0; head < heads; ++head) {
    const auto [keys, values] = shelves(site, memory, head / (heads / layer.heads));
    Row scores;
    for (size_t seen = first; seen < end; ++seen) {
      const Row key = keys.read(seen);
      double score = attend.scale * std::inner_product(key.begin(), key.end(), &site.input(0)[head * key.size()], 0.0);
      const auto offset = static_cast<ptrdiff_t>(seen - site.facts.position);
      if (const auto count = static_cast<ptrdiff_t>(attend.biases.size() / heads); count > 0) {
        score += attend.biases[head * count + std::clamp<ptrdiff_t>(count / 2 + offset, 0, count - 1)];
      }
      if (attend.cap != 0) score = attend.cap * std::tanh(score / attend.cap);
      scores.push_back(score - (attend.slopes.empty() ? 0.0 : attend.slopes[head]) * std::abs(offset));
    }
    if (!attend.sinks.empty()) scores.push_back(attend.sinks[head]);

    const double largest = std::ranges::max(scores);
    double total = 0;
    for (const double score : scores) total += std::exp(score - largest);
    for (size_t seen = first; seen < end; ++seen) {
      const Row value = values.read(seen);
      const double weight = std::exp(scores[seen - first] - largest) / total;
      for (size_t i = 0; i < layer.value_size; ++i) result[head * layer.value_size + i] += weight * value[i];
    }
  }
  return result;
}

}  // namespace lamina::reference
