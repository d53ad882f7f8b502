#include <algorithm>
#include <bit>
#include <numeric>

#include "graph/passes/passes.h"
#include "graph/value.h"

namespace lamina {
namespace {

// Marks the nodes for whose id `is_root` holds, and all that they depend on.
template <typename IsRoot>
std::vector<bool> needed_for(const Graph& graph, IsRoot is_root) {
  std::vector<bool> needed(graph.size());
  for (NodeId id = graph.size(); id-- > 0;) {
    if (is_root(id)) needed[id] = true;
    if (!needed[id]) continue;
    for (const NodeId input : graph[id].inputs) needed[input] = true;
  }
  return needed;
}

NodeId spread(Graph& graph, NodeId id, StorageType type, size_t head_size) {
  const size_t group = size_t{1} << std::countr_zero(head_size);
  if (!is_quantized(type) || group == 1) return id;
  return Value(graph, id).map(op::Hadamard{group}).id();
}

// Latent values must be whole groups of their keys, for the result to be turned back without the other columns.
std::pair<size_t, size_t> spread_sizes(const op::Remember& layer) {
  const size_t common = std::gcd(layer.key_size, layer.value_size);
  return layer.latent ? std::pair(common, common) : std::pair(layer.key_size, layer.value_size);
}

// Gives a value with a row per token to nodes with a row per output.
class Picker {
 public:
  NodeId pick(Graph& graph, NodeId id) {
    const Node& node = graph[id];
    if (node.rows == Rows::outputs || node.as<op::Constant>() != nullptr || node.as<op::Remember>() != nullptr) {
      return id;
    }
    const auto [entry, added] = picked_.try_emplace(id);
    if (added) entry->second = graph.add({op::Pick{}, {id}, node.width, Rows::outputs, node.block});
    return entry->second;
  }

 private:
  std::map<NodeId, NodeId> picked_;
};

}  // namespace

Graph spread_outliers(const Graph& graph, CacheTypes types) {
  return rewrite(graph, [&](Graph& into, Node node, NodeId) {
    if (const auto* layer = node.as<op::Remember>()) {
      const auto [key_size, value_size] = spread_sizes(*layer);
      node.inputs[0] = spread(into, node.inputs[0], types.keys, key_size);
      if (!layer->latent) node.inputs[1] = spread(into, node.inputs[1], types.values, value_size);
    }
    const bool attends = node.as<op::Attend>() != nullptr || node.as<op::AttendSparsely>() != nullptr;
    if (!attends && node.as<op::Shortlist>() == nullptr) return into.add(std::move(node));
    const auto [key_size, value_size] = spread_sizes(*into[node.inputs[1]].as<op::Remember>());
    node.inputs[0] = spread(into, node.inputs[0], types.keys, key_size);
    const NodeId result = into.add(std::move(node));
    return attends ? spread(into, result, types.values, value_size) : result;
  });
}

Graph prune(const Graph& graph) {
  const std::vector<bool> needed =
      needed_for(graph, [&](NodeId id) { return id == graph.output || graph[id].keeps_state(); });
  size_t ended = 0;
  return rewrite(graph, [&](Graph& into, Node node, NodeId id) -> NodeId {
    if (!needed[id]) return 0;
    node.block = ended += node.as<op::BlockEnd>() != nullptr ? 1 : 0;
    return node.as<op::BlockEnd>() != nullptr ? node.inputs[0] : into.add(std::move(node));
  });
}

Graph narrow_to_outputs(const Graph& graph) {
  const std::vector<bool> for_all_tokens =
      needed_for(graph, [&](NodeId id) { return graph[id].keeps_state() || graph[id].looks_ahead(); });
  const std::vector<bool> for_source = needed_for(graph, [&](NodeId id) {
    const auto* layer = graph[id].as<op::Remember>();
    return layer != nullptr && layer->reach == Reach::source();
  });
  Picker picker;
  Graph result = rewrite(graph, [&](Graph& into, Node node, NodeId id) {
    if (for_source[id]) node.rows = Rows::source;
    if (!for_all_tokens[id]) {
      node.rows = Rows::outputs;
      for (NodeId& input : node.inputs) input = picker.pick(into, input);
    }
    return into.add(std::move(node));
  });
  result.output = picker.pick(result, result.output);
  return result;
}

Graph finalize(const Graph& graph, CacheTypes types) { return narrow_to_outputs(prune(spread_outliers(graph, types))); }

}  // namespace lamina
