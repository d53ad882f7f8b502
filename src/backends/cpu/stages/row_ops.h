#pragma once

#include <functional>

#include "backends/cpu/stages/stage.h"

namespace lamina::cpu {

// One row of a step, or, after a product, a tile's columns of it.
struct Cursor {
  const RowFacts& facts;
  size_t row;
  float* scratch;
  size_t tile_row = 0;
  size_t first_column = 0;
  size_t most_columns = SIZE_MAX;

  float* at(const Place& place) const {
    if (place.shared != nullptr) return place.row(row) + first_column;
    return scratch + place.local_offset + tile_row * place.stride;
  }
};

using RowOp = std::function<void(const Cursor&)>;

// For a node that needs only its own row. Only element-wise ones take a cursor on a tile.
RowOp compile_row_op(NodeId id, const Compilation& compilation);

}  // namespace lamina::cpu
