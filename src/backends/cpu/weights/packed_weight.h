#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/kernels/kernels.h"
#include "backends/profile.h"
#include "base/arithmetic.h"
#include "formats/tensor.h"

namespace lamina::cpu {

// The rows of a weight, and so the columns of its product, that one thread takes at a time.
inline constexpr size_t kTileColumns = 4 * kLanes;

// Some rows of a weight, as tiles of panels. The tiles form a run for each memory node, of equal lengths but the last.
class PackedWeight {
 public:
  PackedWeight(const ProductKernels& kernels, std::shared_ptr<const Tensor> tensor, size_t first_row, size_t rows,
               size_t nodes);

  size_t tiles() const { return divide_up(rows_, kTileColumns); }
  size_t tile_bytes() const { return kTileColumns / kLanes * panel_bytes(); }
  size_t run_bytes(size_t node) const;
  size_t bytes() const;
  // What `pack` and `multiply` need.
  size_t scratch_bytes() const { return tile_bytes() + kTileColumns * tensor_->row_bytes(); }
  Effort effort(size_t tokens) const;

  void give_room(size_t node, std::byte* run) { runs_[node] = run; }
  // Reads a tile from the file into its room.
  void pack(size_t tile, std::byte* scratch) const { pack_into(room_of(tile), tile, scratch); }

  // A tile that is not in memory is read and packed on the way, for the same kernel.
  void multiply(size_t tile, const Batch& batch, std::byte* scratch) const;

  bool is_in_memory = false;  // each tile has been packed into its room

 private:
  size_t panel_bytes() const { return blocks_ * kernels_.weight_block_bytes; }
  size_t rows_of(size_t tile) const { return std::min(kTileColumns, rows_ - tile * kTileColumns); }
  std::byte* room_of(size_t tile) const { return runs_[tile / run_tiles_] + tile % run_tiles_ * tile_bytes(); }
  void pack_into(std::byte* panels, size_t tile, std::byte* scratch) const;

  ProductKernels kernels_;
  std::shared_ptr<const Tensor> tensor_;
  size_t first_row_;
  size_t rows_;
  size_t blocks_;
  size_t run_tiles_;
  std::vector<std::byte*> runs_;
};

}  // namespace lamina::cpu
