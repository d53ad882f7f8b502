#include "graph/value.h"

#include <numeric>

#include "base/error.h"

namespace lamina {
namespace {

using Function = op::Activate::Function;

Value combine(Op op, Value left, Value right) {
  if (left.width() != right.width()) {
    fail("the model's sizes disagree: a row of {} meets one of {}", left.width(), right.width());
  }
  return left.map(std::move(op), {right});
}

Value filled(Value like, float value) { return constant(like.graph(), std::vector<float>(like.width(), value)); }

}  // namespace

Value Value::split(size_t heads) const {
  if (heads == 0 || width() % heads != 0) fail("a row of {} cannot be split into {} heads", width(), heads);
  Value result = *this;
  result.heads_ = heads;
  return result;
}

Value Value::apply(Op op, size_t width, std::initializer_list<Value> others) const {
  Node node{std::move(op), {id_}, width};
  for (const Value& other : others) node.inputs.push_back(other.id_);
  return {*graph_, graph_->add(std::move(node))};
}

Value Value::map(Op op, std::initializer_list<Value> others) const {
  return apply(std::move(op), width(), others).split(heads_);
}

Value constant(Graph& graph, std::vector<float> values) {
  const size_t width = values.size();
  return {graph, graph.add({op::Constant{std::make_shared<const std::vector<float>>(std::move(values))}, {}, width})};
}

Value operator+(Value left, Value right) { return combine(op::Add{}, left, right); }
Value operator*(Value left, Value right) { return combine(op::Multiply{}, left, right); }
Value operator/(Value left, Value right) { return combine(op::Divide{}, left, right); }
Value operator+(Value left, float right) { return left + filled(left, right); }
Value operator*(Value left, float right) { return right == 1 ? left : left * filled(left, right); }

Value silu(Value x) { return x.map(op::Activate{Function::silu}); }
Value gelu(Value x) { return x.map(op::Activate{Function::gelu}); }
Value exact_gelu(Value x) { return x.map(op::Activate{Function::exact_gelu}); }
Value sigmoid(Value x) { return x.map(op::Activate{Function::sigmoid}); }
Value tanh(Value x) { return x.map(op::Activate{Function::tanh}); }
Value relu(Value x) { return x.map(op::Activate{Function::relu}); }
Value step(Value x) { return x.map(op::Activate{Function::step}); }
Value exp(Value x) { return x.map(op::Activate{Function::exp}); }
Value softplus(Value x) { return x.map(op::Activate{Function::softplus}); }
Value sqrt(Value x) { return x.map(op::Activate{Function::sqrt}); }
Value clamp(Value x, float low, float high) { return x.map(op::Clamp{low, high}); }
Value soft_cap(Value x, float cap) { return cap == 0 ? x : tanh(x * (1 / cap)) * cap; }
Value softmax(Value x) { return x.map(op::Softmax{}); }

Value squared_relu(Value x) {
  const Value positive = relu(x);
  return positive * positive;
}

Value operator-(Value left, Value right) { return left + right * -1; }

Value repeat(Value x, size_t times, size_t group) {
  if (times == 0 || group == 0 || x.width() % group != 0) {
    fail("the model's sizes disagree: a row of {} cannot be repeated {} times in groups of {}", x.width(), times,
         group);
  }
  return times == 1 ? x : x.apply(op::Repeat{group}, x.width() * times);
}

Value sum_heads(Value x) { return x.apply(op::Sum{x.head_size()}, x.heads()); }

Value mean(Value x) {
  return repeat(sum_heads(x) * (1 / static_cast<float>(x.head_size())), x.head_size()).split(x.heads());
}

Value average(Value x) { return x.map(op::Average{}); }

Value neighbours(Value x, size_t taps) {
  if (taps % 2 == 0) fail("a convolution with {} taps has no middle", taps);
  return taps == 1 ? x : x.apply(op::Neighbours{taps}, x.width() * taps);
}

Value grouped_linear(Value x, op::GroupedLinear grouped, size_t size, std::optional<Value> ids) {
  const Tensor& weight = grouped.weight;
  if (size == 0 || grouped.first_row + size > grouped.rows || grouped.matrices() > op::GroupedLinear::kMostMatrices) {
    fail("tensor {} must stack up to {} matrices, none empty", weight.name, op::GroupedLinear::kMostMatrices);
  }
  if (!ids) {
    std::vector<float> all(grouped.matrices());
    std::iota(all.begin(), all.end(), 0.0F);
    ids = constant(x.graph(), std::move(all));
  }
  if (x.width() != weight.columns() && x.width() != ids->width() * weight.columns()) {
    fail("the model's sizes disagree: {} matrices of {} cannot take a row of {}", ids->width(), weight.name, x.width());
  }
  return x.apply(std::move(grouped), ids->width() * size, {*ids}).split(ids->width());
}

Value mix(Value x, Value weights) {
  if (weights.width() % x.heads() != 0) {
    fail("the model's sizes disagree: {} weights cannot mix {} rows", weights.width(), x.heads());
  }
  const size_t sums = weights.width() / x.heads();
  return x.apply(op::Mix{x.heads()}, sums * x.head_size(), {weights}).split(sums);
}

Value slice(Value x, size_t first, size_t width) { return slice_heads(x.split(1), first, width); }

Value slice_heads(Value x, size_t first, size_t size) {
  if (size == 0 || first > x.head_size() || size > x.head_size() - first) {
    fail("the model's sizes disagree: a row of {} has no {} columns from {} on", x.head_size(), size, first);
  }
  return x.apply(op::Slice{first, x.heads()}, x.heads() * size).split(x.heads());
}

Value join_heads(Value left, Value right) {
  if (left.heads() != right.heads()) fail("the model's sizes disagree: {} heads meet {}", left.heads(), right.heads());
  return left.apply(op::Join{left.heads()}, left.width() + right.width(), {right}).split(left.heads());
}

Value join(std::span<const Value> parts) {
  Node node{op::Join{}};
  for (const Value& part : parts) {
    node.inputs.push_back(part.id());
    node.width += part.width();
  }
  Graph& graph = parts.front().graph();
  return {graph, graph.add(std::move(node))};
}

}  // namespace lamina
