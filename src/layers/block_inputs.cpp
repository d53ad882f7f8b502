#include "layers/block_inputs.h"

#include <cmath>

namespace lamina {
namespace {

Value all_inputs(const Model& model, Value embedded, size_t blocks, size_t size) {
  const auto root = [](size_t count) { return std::sqrt(static_cast<float>(count)); };
  const Value projected =
      model.linear(embedded, "per_layer_model_proj", blocks * size).split(blocks) * (1 / root(embedded.width()));
  const Value own = model.embed("per_layer_token_embd", blocks * size) * root(size);
  return (model.rms_norm(projected, "per_layer_proj_norm") + own) * std::sqrt(0.5F);
}

}  // namespace

BlockInputs::BlockInputs(const Model& model, Value embedded, size_t blocks, size_t size)
    : inputs_(all_inputs(model, embedded, blocks, size)) {}

Value BlockInputs::gated_by(const Block& block, Value x) const {
  const size_t size = inputs_.head_size();
  const Value gate = gelu(block.linear(x, "inp_gate", size));
  return block.rms_norm(block.linear(gate * slice(inputs_, block.index() * size, size), "proj"), "post_norm");
}

}  // namespace lamina
