#include "layers/model.h"

#include "base/error.h"

namespace lamina {

Value Model::embed() const { return {graph(), graph().add({op::Lookup{embedding()}, {}, width()})}; }

Value Model::learned_positions() const {
  const Tensor& table = tensor("position_embd", {width(), kAny});
  if (context() > table.rows()) {
    fail("the model has learned {} positions, too few for a context of {}; lower -c", table.rows(), context());
  }
  return {graph(), graph().add({op::Lookup{table, op::Lookup::By::position}, {}, width()})};
}

std::vector<Block> Model::blocks() const {
  constexpr size_t kMostBlocks = 4096;
  const size_t total = count("block_count");
  if (total > kMostBlocks) refuse("block_count", fmt::format("{} is over the limit of {}", total, kMostBlocks));
  std::vector<Block> blocks;
  blocks.reserve(total);
  for (size_t index = 0; index < total; ++index) blocks.emplace_back(tracing(), index);
  return blocks;
}

Reach Model::window() const {
  const size_t size = count("attention.sliding_window", 0);
  return size == 0 ? Reach::all() : Reach::window(size);
}

Value Model::logits(Value hidden) const {
  const size_t vocabulary = embedding().rows();
  const Value result = has("output") ? linear(hidden, "output", vocabulary)
                                     : hidden.apply(op::Linear{embedding(), "output.weight"}, vocabulary);
  graph().hidden = hidden.id();
  output(result);
  return result;
}

}  // namespace lamina
