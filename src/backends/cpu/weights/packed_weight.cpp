#include "backends/cpu/weights/packed_weight.h"

#include <algorithm>

namespace lamina::cpu {

PackedWeight::PackedWeight(const ProductKernels& kernels, std::shared_ptr<const Tensor> tensor, size_t first_row,
                           size_t rows, size_t nodes)
    : kernels_(kernels),
      tensor_(std::move(tensor)),
      first_row_(first_row),
      rows_(rows),
      blocks_(divide_up(tensor_->columns(), kernels.block_columns)),
      run_tiles_(divide_up(tiles(), nodes)),
      runs_(nodes) {}

size_t PackedWeight::run_bytes(size_t node) const {
  const auto rows_before = [&](size_t run) { return std::min(rows_, run * run_tiles_ * kTileColumns); };
  return round_up(divide_up(rows_before(node + 1) - rows_before(node), kLanes) * panel_bytes(), kLineBytes);
}

size_t PackedWeight::bytes() const {
  size_t total = 0;
  for (size_t node = 0; node < runs_.size(); ++node) total += run_bytes(node);
  return total;
}

Effort PackedWeight::effort(size_t tokens) const {
  Effort effort{.bytes = tokens == 0 ? 0 : static_cast<double>(bytes())};
  (is_quantized(tensor_->type) ? effort.integer_products : effort.float_products) =
      static_cast<double>(tokens * rows_ * tensor_->columns());
  return effort;
}

void PackedWeight::pack_into(std::byte* panels, size_t tile, std::byte* scratch) const {
  const size_t row_bytes = tensor_->row_bytes();
  const size_t rows = rows_of(tile);
  const std::span stored(scratch + tile_bytes(), rows * row_bytes);
  tensor_->read(first_row_ + tile * kTileColumns, stored);
  for (size_t row = 0; row < rows; row += kLanes, panels += panel_bytes()) {
    kernels_.pack(stored.data() + row * row_bytes, row_bytes, std::min(kLanes, rows - row), panels);
  }
}

void PackedWeight::multiply(size_t tile, const Batch& batch, std::byte* scratch) const {
  if (!is_in_memory) pack_into(scratch, tile, scratch);
  kernels_.multiply({is_in_memory ? room_of(tile) : scratch, divide_up(rows_of(tile), kLanes), blocks_}, batch);
}

}  // namespace lamina::cpu
