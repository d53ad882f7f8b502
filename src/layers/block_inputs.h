#pragma once

#include "layers/model.h"

namespace lamina {

// Per-layer embeddings: each block has an input of its own, made of the token's row in a second table and of a
// projection of its embedding.
class BlockInputs {
 public:
  BlockInputs(const Model& model, Value embedded, size_t blocks, size_t size);

  // The block's input, gated by x and brought to the model's width.
  Value gated_by(const Block& block, Value x) const;

 private:
  Value inputs_;  // a head for each block
};

}  // namespace lamina
