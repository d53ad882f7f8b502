#include "layers/model.h"

#include "base/error.h"

namespace lamina {

Value Model::embed() const { return embed("token_embd", width()); }

Value Model::embed(std::string_view name, size_t width) const {
  return {graph(), graph().add({op::Lookup{tensor(name, {width, kAny})}, {}, width})};
}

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
  if (total == 0 || total > kMostBlocks)
    refuse("block_count", fmt::format("{} is outside 1 to {}", total, kMostBlocks));
  const size_t drafting = count("nextn_predict_layers", 0);
  if (drafting != 0 && drafting >= total) refuse("nextn_predict_layers", "it leaves no block for the model itself");
  for (size_t index = total - drafting; index < total; ++index) {
    const std::string prefix = fmt::format("blk.{}.", index);
    for (const auto& [name, tensor] : tracing().checkpoint.tensors) {
      if (name.starts_with(prefix)) skip(name);
    }
  }
  std::vector<Block> blocks;
  blocks.reserve(total);
  for (size_t index = 0; index < total - drafting; ++index) blocks.emplace_back(tracing(), index);
  return blocks;
}

Value Model::temperature(op::Temperature defaults) const {
  const op::Temperature temperature{number("attention.temperature_scale", defaults.growth),
                                    count("attention.temperature_length", defaults.period), defaults.offset};
  if (temperature.period == 0) refuse("attention.temperature_length", "missing or 0, but the temperature needs it");
  return {graph(), graph().add({temperature, {}, 1})};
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
