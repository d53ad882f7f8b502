#include "formats/stored_tensor.h"

#include <algorithm>

#include "base/error.h"

namespace lamina {
namespace {

void check_shape(const Tensor& tensor) {
  uint64_t room = kMostTensorValues;
  for (const size_t size : tensor.shape) room /= std::max<size_t>(size, 1);
  if (room == 0) {
    fail("the tensor {} has the absurd shape {}; the file is damaged", quote(tensor.name),
         describe_shape(tensor.shape));
  }
  const StorageTraits& traits = traits_of(tensor.type);
  if (tensor.columns() % traits.block_values != 0) {
    fail("the tensor {} has rows of {} values, but {} comes in blocks of {}; the file is damaged", quote(tensor.name),
         tensor.columns(), traits.name, traits.block_values);
  }
}

}  // namespace

Tensor stored_in(std::shared_ptr<const File> file, uint64_t data_start, uint64_t offset, Tensor tensor) {
  check_shape(tensor);
  const uint64_t bytes = tensor.bytes();
  const uint64_t present = file->size() - std::min(data_start, file->size());
  if (offset > present || bytes > present - offset) {
    fail("the file is cut off: it ends after {} bytes, before the end of the tensor {} ({}); download it again",
         file->size(), quote(tensor.name), describe_shape(tensor.shape));
  }
  tensor.read = [file = std::move(file), start = data_start + offset, bytes, row_bytes = tensor.row_bytes()](
                    size_t first_row, std::span<std::byte> out) {
    if (first_row * row_bytes + out.size() > bytes) throw std::logic_error("reading past a tensor's last row");
    file->read(start + first_row * row_bytes, out);
  };
  return tensor;
}

}  // namespace lamina
