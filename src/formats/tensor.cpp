#include "formats/tensor.h"

#include <algorithm>
#include <memory>
#include <stdexcept>

namespace lamina {

size_t Tensor::columns() const { return shape.empty() ? 1 : shape[0]; }

size_t Tensor::rows() const {
  size_t count = 1;
  for (size_t axis = 1; axis < shape.size(); ++axis) count *= shape[axis];
  return count;
}

size_t Tensor::row_bytes() const { return bytes_for(type, columns()); }

size_t Tensor::bytes() const { return rows() * row_bytes(); }

void Tensor::read_floats(size_t first_row, std::span<float> out) const {
  if (out.empty()) return;
  if (out.size() % columns() != 0) throw std::logic_error("reading a part of a row of " + name);
  if (type == StorageType::f32) return read(first_row, std::as_writable_bytes(out));

  constexpr size_t kCachedBytes = 64 << 10;
  const size_t count = out.size() / columns();
  const size_t step = std::clamp<size_t>(kCachedBytes / row_bytes(), 1, count);
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(step * row_bytes());
  for (size_t done = 0; done < count; done += step) {
    const size_t taken = std::min(step, count - done);
    const std::span stored(buffer.get(), taken * row_bytes());
    read(first_row + done, stored);
    decode(type, stored, out.subspan(done * columns(), taken * columns()));
  }
}

std::vector<float> Tensor::floats() const {
  std::vector<float> values(rows() * columns());
  read_floats(0, values);
  return values;
}

Tensor tensor_of(std::string name, std::vector<size_t> shape, std::vector<float> values) {
  Tensor tensor{.name = std::move(name), .shape = std::move(shape)};
  if (values.size() != tensor.rows() * tensor.columns()) throw std::logic_error("values do not fill " + tensor.name);
  tensor.read = [values = std::make_shared<const std::vector<float>>(std::move(values)),
                 row_bytes = tensor.row_bytes()](size_t first_row, std::span<std::byte> out) {
    const auto all = std::as_bytes(std::span(*values));
    if (first_row * row_bytes + out.size() > all.size()) throw std::logic_error("reading past a tensor's last row");
    std::copy_n(all.data() + first_row * row_bytes, out.size(), out.data());
  };
  return tensor;
}

std::string describe_shape(std::span<const size_t> shape) {
  std::string text;
  for (const size_t size : shape) text += (text.empty() ? "" : " x ") + std::to_string(size);
  return shape.empty() ? "1" : text;
}

}  // namespace lamina
