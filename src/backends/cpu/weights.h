#pragma once

#include <deque>

#include "backends/cpu/kernels/kernels.h"
#include "base/region.h"
#include "base/thread_pool.h"

namespace lamina::cpu {

// Some rows of a weight, in panels.
struct PackedWeight {
  ProductKernels kernels;
  size_t panels;
  size_t blocks;
  const std::byte* bytes = nullptr;  // set by Weights::load

  size_t panel_bytes() const { return blocks * kernels.weight_block_bytes; }
  const std::byte* panel(size_t index) const { return bytes + index * panel_bytes(); }
};

// All packed weights, in one region of huge pages, in the order in which a step reads them.
class Weights {
 public:
  explicit Weights(const Kernels& kernels) : kernels_(kernels) {}

  // `tensor` must last until `load` returns.
  const PackedWeight& request(const Tensor& tensor, size_t first_row, size_t rows);

  // The file is read in small pieces and never mapped, so only the packed copy is ever resident.
  void load(ThreadPool& pool);

  size_t bytes() const { return bytes_; }

 private:
  struct Request {
    PackedWeight packed;
    const Tensor* tensor;
    size_t first_row;
    size_t rows;
    size_t offset;
  };

  const Kernels& kernels_;
  std::deque<Request> requests_;
  size_t bytes_ = 0;
  Region region_;
};

}  // namespace lamina::cpu
