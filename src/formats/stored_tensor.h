#pragma once

#include <memory>

#include "base/file.h"
#include "formats/tensor.h"

namespace lamina {

inline constexpr size_t kMostDimensions = 8;
inline constexpr uint64_t kMostTensorValues = uint64_t{1} << 40;

// Gives `tensor` the reader of its rows, which lie `offset` bytes after `data_start`. Fails unless the shape is
// within the limits and all rows are in the file, so that later arithmetic on the tensor's sizes cannot overflow.
Tensor stored_in(std::shared_ptr<const File> file, uint64_t data_start, uint64_t offset, Tensor tensor);

}  // namespace lamina
