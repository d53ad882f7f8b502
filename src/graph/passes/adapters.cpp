#include <algorithm>
#include <set>

#include "base/error.h"
#include "graph/passes/passes.h"
#include "graph/value.h"

namespace lamina {
namespace {

// Hands out an adapter's tensors, and knows afterwards whether the model had a place for each.
class AdapterTensors {
 public:
  explicit AdapterTensors(const Checkpoint& file) : file_(file) {}

  const Tensor* take(const std::string& name) {
    taken_.insert(name);
    return file_.find(name);
  }

  void require_all_taken() const {
    if (file_.tensors.empty()) fail("it holds no tensors that we can read");
    for (const auto& [name, tensor] : file_.tensors) {
      if (!taken_.contains(name)) fail("the model has no place for its tensor {}; was it made for it?", quote(name));
    }
  }

 private:
  const Checkpoint& file_;
  std::set<std::string> taken_;
};

void require_shape(const Tensor& tensor, size_t columns, size_t rows) {
  if (tensor.columns() == columns && tensor.rows() == rows && columns > 0) return;
  fail("tensor {} is {}, but the model needs {} x {}", quote(tensor.name), describe_shape(tensor.shape), columns, rows);
}

// W x becomes W x + strength * alpha / rank * B (A x).
class LoraRule {
 public:
  LoraRule(const Checkpoint& lora, size_t adapter)
      : tensors_(lora), alpha_(lora.metadata.number("adapter.lora.alpha").value_or(0)), adapter_(adapter) {}

  NodeId apply(Graph& graph, const Node& node) {
    const Value base(graph, graph.add(node));
    const auto* linear = node.as<op::Linear>();
    const auto* lookup = node.as<op::Lookup>();
    if (linear == nullptr && lookup == nullptr) return base.id();

    const std::string& name = linear != nullptr ? linear->name : lookup->table.name;
    const Tensor* down = tensors_.take(name + ".lora_a");
    const Tensor* up = tensors_.take(name + ".lora_b");
    if (down == nullptr && up == nullptr) return base.id();
    if (down == nullptr || up == nullptr) fail("{} has only one of lora_a and lora_b", name);

    const size_t rank = up->columns();
    require_shape(*up, rank, linear != nullptr ? linear->weight.rows() : node.width);
    const Value narrow =
        linear != nullptr ? project({graph, node.inputs[0]}, *down, rank) : look_up(graph, *lookup, *down, rank);
    const Value change = narrow.apply(op::Linear{*up, up->name, linear != nullptr ? linear->first_row : 0}, node.width);
    return base.map(op::Blend{adapter_, alpha_ == 0 ? 1 : static_cast<float>(alpha_ / rank)}, {change}).id();
  }

  void finish() const { tensors_.require_all_taken(); }

 private:
  // The parts of a fused weight share one projection.
  Value project(Value x, const Tensor& down, size_t rank) {
    require_shape(down, x.width(), rank);
    const auto [entry, added] = projections_.try_emplace({x.id(), &down});
    if (added) entry->second = x.apply(op::Linear{down, down.name}, rank).id();
    return {x.graph(), entry->second};
  }

  static Value look_up(Graph& graph, const op::Lookup& lookup, const Tensor& down, size_t rank) {
    require_shape(down, rank, lookup.table.rows());
    return {graph, graph.add({op::Lookup{down, lookup.by}, {}, rank})};
  }

  AdapterTensors tensors_;
  double alpha_;
  size_t adapter_;
  std::map<std::pair<NodeId, const Tensor*>, NodeId> projections_;
};

void require_lora_for(const Metadata& metadata, std::string_view architecture) {
  if (metadata.text("adapter.type") != "lora") fail("not a LoRA adapter: its adapter.type is not \"lora\"");
  const std::string made_for = metadata.text("general.architecture").value_or("");
  if (made_for != architecture) fail("the adapter is for {}, but the model is {}", quote(made_for), architecture);
  if (metadata.has("adapter.alora.invocation_tokens")) fail("activated LoRA is not supported; use a plain adapter");
}

}  // namespace

Graph add_lora(const Graph& graph, const Checkpoint& lora, std::string_view architecture, size_t adapter) {
  return within(lora.path.string(), [&] {
    require_lora_for(lora.metadata, architecture);
    LoraRule rule(lora, adapter);
    Graph result = rewrite(graph, [&](Graph& into, const Node& node, NodeId) { return rule.apply(into, node); });
    rule.finish();
    return result;
  });
}

Graph add_control_vector(const Graph& graph, const Checkpoint& directions, size_t adapter) {
  return within(directions.path.string(), [&] {
    AdapterTensors tensors(directions);
    Graph result = rewrite(graph, [&](Graph& into, const Node& node, NodeId) {
      const Value stream(into, into.add(node));
      const auto* end = node.as<op::BlockEnd>();
      const Tensor* direction = end != nullptr ? tensors.take(fmt::format("direction.{}", end->block)) : nullptr;
      if (direction == nullptr) return stream.id();
      require_shape(*direction, node.width, 1);
      return stream.map(op::Blend{adapter, 1}, {constant(into, direction->floats())}).id();
    });
    tensors.require_all_taken();
    return result;
  });
}

}  // namespace lamina
