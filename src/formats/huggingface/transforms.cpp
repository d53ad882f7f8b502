#include "formats/huggingface/transforms.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>

#include "base/error.h"

namespace lamina::huggingface {
namespace {

// The row that pair_for_rope puts at `row`.
size_t unpaired(size_t row, size_t head_size) {
  const size_t place = row % head_size;
  return row - place + place % 2 * (head_size / 2) + place / 2;
}

Tensor pair_values(const Tensor& bias, size_t head_size) {
  const std::vector<float> source = bias.floats();
  std::vector<float> values(source.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = source[unpaired(i, head_size)];
  return tensor_of(bias.name, bias.shape, std::move(values));
}

Tensor pair_rows(Tensor matrix, size_t head_size) {
  matrix.read = [read = std::move(matrix.read), row_bytes = matrix.row_bytes(), head_size](size_t first_row,
                                                                                           std::span<std::byte> out) {
    for (size_t i = 0; i < out.size() / row_bytes; ++i) {
      read(unpaired(first_row + i, head_size), out.subspan(i * row_bytes, row_bytes));
    }
  };
  return matrix;
}

// Every row of a transposed matrix needs all rows of its source, so its readers share one copy.
class SharedSource {
 public:
  explicit SharedSource(Tensor source) : source_(std::move(source)) {}

  std::shared_ptr<const std::byte[]> borrow_for(size_t columns) {
    const std::scoped_lock lock(mutex_);
    if (!bytes_) {
      std::shared_ptr<std::byte[]> bytes = std::make_unique_for_overwrite<std::byte[]>(source_.bytes());
      source_.read(0, {bytes.get(), source_.bytes()});
      bytes_ = std::move(bytes);
      columns_served_ = 0;
    }
    columns_served_ += columns;
    return columns_served_ < source_.columns() ? bytes_ : std::move(bytes_);
  }

 private:
  Tensor source_;
  std::mutex mutex_;
  std::shared_ptr<const std::byte[]> bytes_;
  size_t columns_served_ = 0;
};

// Copies `count` columns of a matrix to as many rows. Rows often lie a multiple of 4 KiB apart and so compete for one
// set of the cache; through a local tile, each cache line on either side is touched just once.
template <typename Value>
void copy_columns(const std::byte* first_column, size_t stride, size_t rows, size_t count, std::byte* out) {
  constexpr size_t kTile = 64 / sizeof(Value);
  std::array<std::array<Value, kTile>, kTile> tile;
  for (size_t top = 0; top < rows; top += kTile) {
    const size_t height = std::min(kTile, rows - top);
    for (size_t left = 0; left < count; left += kTile) {
      const size_t width = std::min(kTile, count - left);
      for (size_t row = 0; row < height; ++row) {
        const std::byte* line = first_column + ((top + row) * stride + left) * sizeof(Value);
        for (size_t i = 0; i < width; ++i) std::memcpy(&tile[i][row], line + i * sizeof(Value), sizeof(Value));
      }
      for (size_t i = 0; i < width; ++i) {
        std::memcpy(out + ((left + i) * rows + top) * sizeof(Value), tile[i].data(), height * sizeof(Value));
      }
    }
  }
}

}  // namespace

Transform pair_for_rope(size_t heads, size_t head_size) {
  return [=](Tensor source) {
    const bool is_bias = source.shape.size() == 1;
    if (head_size % 2 != 0) fail("RoPE needs heads of even size, not {}", head_size);
    if ((is_bias ? source.columns() : source.rows()) != heads * head_size) {
      fail("the tensor {} is {}, which does not fit config.json's {} heads of size {}", quote(source.name),
           describe_shape(source.shape), heads, head_size);
    }
    return is_bias ? pair_values(source, head_size) : pair_rows(std::move(source), head_size);
  };
}

Transform drop_rows(size_t count) {
  return [=](Tensor matrix) {
    if (matrix.shape.size() != 2 || matrix.rows() <= count) {
      fail("the tensor {} is {}, but should be a matrix of more than {} rows", quote(matrix.name),
           describe_shape(matrix.shape), count);
    }
    matrix.shape[1] -= count;
    matrix.read = [read = std::move(matrix.read), count](size_t first_row, std::span<std::byte> out) {
      read(first_row + count, out);
    };
    return matrix;
  };
}

Tensor transpose(Tensor source) {
  if (source.shape.size() == 1) return source;
  if (source.shape.size() != 2) {
    fail("the tensor {} is {}, but should be a matrix", quote(source.name), describe_shape(source.shape));
  }
  const size_t rows = source.rows();
  const size_t columns = source.columns();
  const size_t value_bytes = bytes_for(source.type, 1);
  Tensor tensor{.name = source.name, .shape = {rows, columns}, .type = source.type};
  tensor.read = [=, shared = std::make_shared<SharedSource>(std::move(source))](size_t first,
                                                                                std::span<std::byte> out) {
    const size_t count = out.size() / (rows * value_bytes);
    if (first + count > columns) throw std::logic_error("reading past a tensor's last row");
    const auto bytes = shared->borrow_for(count);
    const auto copy = value_bytes == 2 ? copy_columns<uint16_t> : copy_columns<uint32_t>;
    copy(bytes.get() + first * value_bytes, columns, rows, count, out.data());
  };
  return tensor;
}

}  // namespace lamina::huggingface
