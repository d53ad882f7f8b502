#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "formats/storage_type.h"

namespace lamina {

// Named numbers that are read only when asked for, some rows at a time, so that nothing holds a second copy of a model.
struct Tensor {
  // Fills `out` with whole rows from `first_row` on, in the tensor's type. Any thread may call it. It keeps alive what
  // it reads from.
  using Reader = std::function<void(size_t first_row, std::span<std::byte> out)>;

  std::string name;
  std::vector<size_t> shape;  // GGUF's order: the contiguous dimension first
  StorageType type = StorageType::f32;
  Reader read;

  size_t columns() const;
  size_t rows() const;                                                    // the product of all other dimensions
  size_t matrix_rows() const { return shape.size() < 2 ? 1 : shape[1]; }  // of each matrix that it stacks
  size_t row_bytes() const;
  size_t bytes() const;

  // Fills `out` with whole rows, decoded.
  void read_floats(size_t first_row, std::span<float> out) const;
  std::vector<float> floats() const;
};

Tensor tensor_of(std::string name, std::vector<size_t> shape, std::vector<float> values);

// "2048 x 512"
std::string describe_shape(std::span<const size_t> shape);

}  // namespace lamina
