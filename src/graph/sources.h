#pragma once

#include <optional>

#include "graph/graph.h"

namespace lamina {

// A Remember node that an AttendSparsely node reads.
struct EntrySource {
  NodeId memory;
  std::optional<size_t> lists;  // which of the reader's inputs holds them
};

inline std::vector<EntrySource> sources_of(const Graph& graph, const Node& reader) {
  std::vector<EntrySource> sources;
  for (size_t input = 1; input < reader.inputs.size(); ++input) {
    if (graph[reader.inputs[input]].as<op::Remember>() != nullptr) {
      sources.push_back({reader.inputs[input]});
    } else {
      sources.back().lists = input;
    }
  }
  return sources;
}

}  // namespace lamina
