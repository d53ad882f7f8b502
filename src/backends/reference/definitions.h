#pragma once

#include "backends/step.h"

namespace lamina::reference {

using Row = std::vector<double>;
using Matrix = std::vector<Row>;

// One row of one node, with all that its op may read.
struct Site {
  const Graph& graph;
  const MemoryPlan& plan;
  const std::vector<Matrix>& values;  // by node
  NodeId id;
  size_t row;
  const RowFacts& facts;

  const Node& node() const { return graph[id]; }
  const Row& input(size_t number) const;
};

// The node's result for that row. Rows are asked for in order.
Row evaluate(const Site& site);

}  // namespace lamina::reference
