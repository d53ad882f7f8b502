#include "engine/identity.h"

#include <algorithm>

#include "memory/digest.h"

namespace lamina {
namespace {

// Strings and lists go in by their content, numbers by their bytes.
class Hasher {
 public:
  template <typename... Values>
  void operator()(const Values&... values) {
    (add(values), ...);
  }

  std::string hex() const { return digest_.hex(); }

 private:
  void add(const std::string& text) { digest_ = digest_.then(text); }
  void add(const std::vector<std::string>& texts) {
    add(texts.size());
    for (const std::string& text : texts) add(text);
  }
  template <typename Number>
  void add(const std::vector<Number>& numbers) {
    digest_ = digest_.then(std::as_bytes(std::span(numbers)));
  }
  template <typename Number>
    requires std::is_scalar_v<Number>
  void add(Number number) {
    digest_ = digest_.then(std::as_bytes(std::span(&number, 1)));
  }

  Digest digest_;
};

void add_checkpoint(Hasher& hash, const Checkpoint& checkpoint) {
  constexpr size_t kPieceBytes = size_t{256} << 10;  // stays in a core's cache between reading and hashing
  hash(checkpoint.metadata.entries().size(), checkpoint.tensors.size());
  for (const auto& [key, entry] : checkpoint.metadata.entries()) {
    hash(key, entry.index());
    std::visit(hash, entry);
  }
  std::vector<std::byte> piece;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    hash(name, tensor.type, tensor.shape);
    if (tensor.bytes() == 0) continue;
    const size_t step = std::max<size_t>(kPieceBytes / tensor.row_bytes(), 1);
    for (size_t row = 0; row < tensor.rows(); row += step) {
      piece.resize(std::min(step, tensor.rows() - row) * tensor.row_bytes());
      tensor.read(row, piece);
      hash(piece);
    }
  }
}

// The context counts only through what it did to the graph, so a cache outlives a change of -c unless RoPE changed too.
void add_graph(Hasher& hash, const Graph& graph) {
  for (const Node& node : graph.nodes) {
    hash(node.op.index(), node.inputs, node.width);
    if (const auto* angles = node.as<op::Angles>()) hash(angles->frequencies, angles->magnitude);
    if (const auto* attend = node.as<op::Attend>()) hash(attend->scale);
    if (const auto* remember = node.as<op::Remember>()) hash(remember->reach.kind, remember->reach.size);
    if (const auto* linear = node.as<op::Linear>()) hash(linear->weight.type);
    if (const auto* grouped = node.as<op::GroupedLinear>()) hash(grouped->weight.type);
    if (const auto* lookup = node.as<op::Lookup>()) hash(lookup->table.type);
  }
}

}  // namespace

std::string identify(const Blueprint& blueprint) {
  Hasher hash;
  for (const Checkpoint& source : blueprint.sources) add_checkpoint(hash, source);
  add_graph(hash, blueprint.model.graph);
  hash(blueprint.plan.types.keys, blueprint.plan.types.values, blueprint.plan.state_bytes, kPageTokens);
  return hash.hex();
}

}  // namespace lamina
