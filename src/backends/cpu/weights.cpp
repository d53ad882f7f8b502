#include "backends/cpu/weights.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace lamina::cpu {

const PackedWeight& Weights::request(const Tensor& tensor, size_t first_row, size_t rows) {
  const ProductKernels product = kernels_.product(tensor.type);
  const PackedWeight packed{product, divide_up(rows, kLanes), divide_up(tensor.columns(), product.block_columns)};
  requests_.push_back({packed, &tensor, first_row, rows, bytes_});
  bytes_ += round_up(packed.panels * packed.panel_bytes(), kLanes * sizeof(float));
  return requests_.back().packed;
}

void Weights::load(ThreadPool& pool) {
  // A piece stays in the second-level cache between being read and being packed.
  constexpr size_t kPieceBytes = size_t{128} << 10;
  struct Piece {
    const Request* request;
    size_t first_row;
    size_t rows;
  };

  region_ = Region(bytes_, Region::Pages::huge);
  std::vector<Piece> pieces;
  for (Request& request : requests_) {
    request.packed.bytes = region_.data() + request.offset;
    const size_t rows = divide_up(kPieceBytes, request.packed.panel_bytes()) * kLanes;
    for (size_t row = 0; row < request.rows; row += rows)
      pieces.push_back({&request, row, std::min(rows, request.rows - row)});
  }

  std::vector<std::vector<std::byte>> buffers(pool.size());
  pool.for_each(pieces.size(), [&](size_t index, size_t thread) {
    const auto [request, first_row, rows] = pieces[index];
    const size_t row_bytes = request->tensor->row_bytes();
    std::vector<std::byte>& stored = buffers[thread];
    stored.resize(rows * row_bytes);
    request->tensor->read(request->first_row + first_row, stored);
    for (size_t row = 0; row < rows; row += kLanes) {
      std::byte* panel = region_.data() + request->offset + (first_row + row) / kLanes * request->packed.panel_bytes();
      request->packed.kernels.pack(&stored[row * row_bytes], row_bytes, std::min(kLanes, rows - row), panel);
    }
  });
}

}  // namespace lamina::cpu
