#include "backends/reference/attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/host_slab.h"
#include "backends/reference/routing.h"
#include "base/arithmetic.h"
#include "graph/sources.h"

namespace lamina::reference {
namespace {

// One head's keys or values in a sequence's pages, a token after another.
struct Shelf {
  const RowFacts& facts;
  const op::Remember& layer;
  size_t group;
  size_t offset;
  StorageType type;
  size_t size;

  std::span<std::byte> slot(size_t position) const {
    const size_t bytes = bytes_for(type, stored_size(type, size));
    return {HostSlab::bytes_of(facts.page(group, position)) + offset + slot_of(layer, position) * bytes, bytes};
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
  const Shelf keys{site.facts, layer, place.group, place.keys_of(head), site.plan.types.keys, layer.key_size};
  if (layer.latent) return {keys, keys};
  return {keys, {site.facts, layer, place.group, place.values_of(head), site.plan.types.values, layer.value_size}};
}

double product(const Row& key, const Row& queries, size_t head) {
  return std::inner_product(key.begin(), key.end(), &queries[head * key.size()], 0.0);
}

// softmax(scores) times the values. A score past them is a sink's.
void add_weighted(const Row& scores, const Matrix& values, std::span<double> out) {
  const double largest = std::ranges::max(scores);
  double total = 0;
  for (const double score : scores) total += std::exp(score - largest);
  for (size_t seen = 0; seen < values.size(); ++seen) {
    const double weight = std::exp(scores[seen] - largest) / total;
    for (size_t i = 0; i < out.size(); ++i) out[i] += weight * values[seen][i];
  }
}

double index_score(const Site& site, const Row& key, size_t list) {
  if (site.node().inputs.size() < 3) return product(key, site.input(0), list);
  const Row& weights = site.input(2);
  double sum = 0;
  for (size_t head = 0; head < weights.size(); ++head) {
    sum += weights[head] * std::max(product(key, site.input(0), head), 0.0);
  }
  return sum;
}

std::vector<size_t> entries_seen(const Site& site, const EntrySource& source, size_t key_head) {
  const op::Remember& layer = *site.graph[source.memory].as<op::Remember>();
  std::vector<size_t> entries;
  if (!source.lists) {
    const size_t position = site.facts.position;
    for (size_t i = layer.reach.first_seen(position); i < layer.entries_until(position); ++i) entries.push_back(i);
    return entries;
  }
  const size_t size = site.input(*source.lists).size() / layer.heads;
  for (const double entry : std::span(site.input(*source.lists)).subspan(key_head * size, size)) {
    if (entry != op::Shortlist::kNone) entries.push_back(static_cast<size_t>(entry));
  }
  return entries;
}

}  // namespace

Row define(const op::Remember& layer, const Site& site) {
  if ((site.facts.position + 1) % layer.stride != 0) return {};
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
    Matrix seen_values;
    for (size_t seen = first; seen < end; ++seen) {
      seen_values.push_back(values.read(seen));
      double score = attend.scale * product(keys.read(seen), site.input(0), head);
      const auto offset = static_cast<ptrdiff_t>(seen - site.facts.position);
      if (const auto count = static_cast<ptrdiff_t>(attend.biases.size() / heads); count > 0) {
        score += attend.biases[head * count + std::clamp<ptrdiff_t>(count / 2 + offset, 0, count - 1)];
      }
      if (attend.cap != 0) score = attend.cap * std::tanh(score / attend.cap);
      if (attend.sharpens_after != 0 && site.facts.position > attend.sharpens_after) {
        score *= std::log(site.facts.position) / std::log(attend.sharpens_after);
      }
      scores.push_back(score - (attend.slopes.empty() ? 0.0 : attend.slopes[head]) * std::abs(offset));
    }
    if (!attend.sinks.empty()) scores.push_back(attend.sinks[head]);
    add_weighted(scores, seen_values, {&result[head * layer.value_size], layer.value_size});
  }
  return result;
}

Row define(const op::Shortlist& shortlist, const Site& site) {
  const Shelf keys = shelves(site, site.node().inputs[1], 0).first;
  const size_t entries = keys.layer.entries_until(site.facts.position);
  Row result;
  for (size_t list = 0; result.size() < site.node().width; ++list) {
    Row scores(divide_up(entries, shortlist.block), -INFINITY);
    for (size_t entry = 0; entry < entries; ++entry) {
      double& best = scores[entry / shortlist.block];
      best = std::fmax(best, index_score(site, keys.read(keys.layer.position_of(entry)), list));
    }
    std::fill_n(scores.rbegin(), std::min(shortlist.recent, scores.size()), INFINITY);

    std::vector<bool> kept(scores.size());
    for (const size_t block : best_of(scores, std::min(shortlist.kept, scores.size()))) kept[block] = true;
    for (size_t entry = 0; entry < entries; ++entry) {
      if (kept[entry / shortlist.block]) result.push_back(static_cast<double>(entry));
    }
    result.resize((list + 1) * shortlist.kept * shortlist.block, op::Shortlist::kNone);
  }
  return result;
}

Row define(const op::AttendSparsely& attend, const Site& site) {
  const op::Remember& shape = *site.graph[site.node().inputs[1]].as<op::Remember>();
  const size_t heads = site.node().width / shape.value_size;
  Row result(site.node().width);
  for (size_t head = 0; head < heads; ++head) {
    const size_t key_head = head / (heads / shape.heads);
    Row scores;
    Matrix seen_values;
    for (const EntrySource& source : sources_of(site.graph, site.node())) {
      const auto [keys, values] = shelves(site, source.memory, key_head);
      for (const size_t entry : entries_seen(site, source, key_head)) {
        const size_t position = keys.layer.position_of(entry);
        scores.push_back(attend.scale * product(keys.read(position), site.input(0), head));
        seen_values.push_back(values.read(position));
      }
    }
    if (!attend.sinks.empty()) scores.push_back(attend.sinks[head]);
    add_weighted(scores, seen_values, {&result[head * shape.value_size], shape.value_size});
  }
  return result;
}

}  // namespace lamina::reference
