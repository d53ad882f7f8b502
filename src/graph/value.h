#pragma once

#include <limits>
#include <optional>
#include <span>

#include "graph/graph.h"

namespace lamina {

// A node of a graph that is being traced. Computing with values adds nodes to that graph, and operands whose widths do
// not fit are an Error.
class Value {
 public:
  Value(Graph& graph, NodeId id) : graph_(&graph), id_(id) {}

  Graph& graph() const { return *graph_; }
  NodeId id() const { return id_; }
  const Node& node() const { return (*graph_)[id_]; }
  size_t width() const { return node().width; }

  // A row is one head, unless it has been split. Norms, rotations and attention work on each head.
  size_t heads() const { return heads_; }
  size_t head_size() const { return width() / heads_; }
  Value split(size_t heads) const;

  // The op's result, with this value as its first input.
  Value apply(Op op, size_t width, std::initializer_list<Value> others = {}) const;
  // The same, for an op that keeps this value's width and heads.
  Value map(Op op, std::initializer_list<Value> others = {}) const;

 private:
  Graph* graph_;
  NodeId id_;
  size_t heads_ = 1;
};

Value constant(Graph& graph, std::vector<float> values);

Value operator+(Value left, Value right);
Value operator*(Value left, Value right);
Value operator/(Value left, Value right);
Value operator+(Value left, float right);
Value operator*(Value left, float right);

Value silu(Value x);
Value gelu(Value x);
Value exact_gelu(Value x);
Value sigmoid(Value x);
Value tanh(Value x);
Value relu(Value x);
Value step(Value x);
Value exp(Value x);
Value softplus(Value x);
Value sqrt(Value x);
Value squared_relu(Value x);
Value clamp(Value x, float low, float high = std::numeric_limits<float>::infinity());
Value soft_cap(Value x, float cap);  // cap * tanh(x / cap); a cap of 0 is none
Value softmax(Value x);              // over the whole row

Value operator-(Value left, Value right);

// See op::Repeat and op::Sum.
Value repeat(Value x, size_t times, size_t group = 1);
Value sum_heads(Value x);
// Each head's mean, in all of its columns.
Value mean(Value x);

// See op::Average and op::Neighbours. A graph with either takes its sequences whole.
Value average(Value x);
Value neighbours(Value x, size_t taps);

// See op::GroupedLinear. The result has a head of `size` for each id; without ids, for each matrix in turn.
Value grouped_linear(Value x, op::GroupedLinear grouped, size_t size, std::optional<Value> ids = {});

// See op::Mix. The slots are x's heads, and the sums are the result's.
Value mix(Value x, Value weights);

Value slice(Value x, size_t first, size_t width);
Value join(std::span<const Value> parts);
// The same within each head.
Value slice_heads(Value x, size_t first, size_t size);
Value join_heads(Value left, Value right);

}  // namespace lamina
