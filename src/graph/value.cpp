#include "graph/value.h"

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
Value operator+(Value left, float right) { return left + filled(left, right); }
Value operator*(Value left, float right) { return right == 1 ? left : left * filled(left, right); }

Value silu(Value x) { return x.map(op::Activate{Function::silu}); }
Value gelu(Value x) { return x.map(op::Activate{Function::gelu}); }
Value sigmoid(Value x) { return x.map(op::Activate{Function::sigmoid}); }
Value tanh(Value x) { return x.map(op::Activate{Function::tanh}); }
Value relu(Value x) { return x.map(op::Activate{Function::relu}); }
Value exp(Value x) { return x.map(op::Activate{Function::exp}); }
Value softplus(Value x) { return x.map(op::Activate{Function::softplus}); }

Value slice(Value x, size_t first, size_t width) {
  if (first > x.width() || width > x.width() - first) {
    fail("the model's sizes disagree: a row of {} has no {} columns from {} on", x.width(), width, first);
  }
  return x.apply(op::Slice{first}, width);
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
