#include "formats/huggingface/transforms.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>

#include "base/error.h"

namespace lamina::huggingface {
namespace {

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

size_t value_bytes_of(const Tensor& tensor) {
  if (is_quantized(tensor.type)) {
    fail("the tensor {} is {}, but this model needs it as floats", quote(tensor.name), traits_of(tensor.type).name);
  }
  return bytes_for(tensor.type, 1);
}

void require_within(const Tensor& tensor, const Order& order, size_t size) {
  if (order.empty() || std::ranges::max(order) >= size) fail_on_shape(tensor, "its settings in config.json");
}

}  // namespace

void fail_on_shape(const Tensor& tensor, std::string_view settings) {
  fail("the tensor {} is {}, which does not fit {}", quote(tensor.name), describe_shape(tensor.shape), settings);
}

Order run_of(size_t first, size_t count, size_t step) {
  Order order(count);
  for (size_t i = 0; i < count; ++i) order[i] = first + i * step;
  return order;
}

size_t outputs_of(const Tensor& tensor) { return tensor.shape.size() < 2 ? tensor.columns() : tensor.shape[1]; }

Tensor reshape(Tensor source, std::vector<size_t> shape) {
  Tensor tensor{.name = source.name, .shape = std::move(shape), .type = source.type};
  if (tensor.rows() * tensor.columns() != source.rows() * source.columns()) {
    fail_on_shape(source, describe_shape(tensor.shape));
  }
  if (tensor.columns() != source.columns()) return tensor_of(source.name, tensor.shape, source.floats());
  tensor.read = std::move(source.read);
  return tensor;
}

Tensor pick_rows(Tensor source, Order order) {
  if (source.shape.size() < 2) return pick_columns(std::move(source), std::move(order));
  require_within(source, order, source.matrix_rows());
  Tensor tensor{.name = source.name, .shape = source.shape, .type = source.type};
  tensor.shape[1] = order.size();
  tensor.read = [source = std::move(source), order = std::make_shared<const Order>(std::move(order))](
                    size_t first, std::span<std::byte> out) {
    const auto origin = [&](size_t row) {
      return row / order->size() * source.matrix_rows() + (*order)[row % order->size()];
    };
    const size_t row_bytes = source.row_bytes();
    const size_t count = out.size() / row_bytes;
    for (size_t done = 0, run = 1; done < count; done += run, run = 1) {
      while (done + run < count && origin(first + done + run) == origin(first + done) + run) ++run;
      source.read(origin(first + done), out.subspan(done * row_bytes, run * row_bytes));
    }
  };
  return tensor;
}

Tensor pick_columns(Tensor source, Order order) {
  require_within(source, order, source.columns());
  const size_t value_bytes = value_bytes_of(source);
  Tensor tensor{.name = source.name, .shape = source.shape, .type = source.type};
  tensor.shape.resize(std::max<size_t>(tensor.shape.size(), 1));
  tensor.shape[0] = order.size();
  tensor.read = [source = std::move(source), order = std::make_shared<const Order>(std::move(order)), value_bytes](
                    size_t row, std::span<std::byte> out) {
    std::vector<std::byte> whole(source.row_bytes());
    for (std::byte* next = out.data(); next != out.data() + out.size(); ++row) {
      source.read(row, whole);
      for (const size_t column : *order) next = std::copy_n(&whole[column * value_bytes], value_bytes, next);
    }
  };
  return tensor;
}

Tensor scale_rows(Tensor source, std::vector<float> factors) {
  if (std::ranges::all_of(factors, [](float factor) { return factor == 1; })) return source;
  if (source.shape.size() != 2 || (factors.size() != 1 && factors.size() != source.rows())) {
    fail_on_shape(source, "its multipliers in config.json");
  }
  Tensor tensor{.name = source.name, .shape = source.shape};
  tensor.read = [source = std::move(source), factors = std::move(factors)](size_t row, std::span<std::byte> out) {
    std::vector<float> values(source.columns());
    for (const auto bytes = std::as_bytes(std::span(values)); !out.empty(); out = out.subspan(bytes.size()), ++row) {
      source.read_floats(row, values);
      for (float& value : values) value *= factors[row % factors.size()];
      std::ranges::copy(bytes, out.begin());
    }
  };
  return tensor;
}

Tensor map_values(const Tensor& source, const std::function<float(float)>& change) {
  std::vector<float> values = source.floats();
  std::ranges::transform(values, values.begin(), change);
  return tensor_of(source.name, source.shape, std::move(values));
}

Tensor stack(std::vector<Tensor> parts) {
  Tensor tensor{.name = parts.front().name, .shape = parts.front().shape, .type = parts.front().type};
  for (const Tensor& part : parts) {
    if (part.shape == tensor.shape && part.type == tensor.type) continue;
    fail("the tensors {} and {} should have the same shape and type", quote(tensor.name), quote(part.name));
  }
  tensor.shape.push_back(parts.size());
  tensor.read = [parts = std::make_shared<const std::vector<Tensor>>(std::move(parts))](size_t row,
                                                                                        std::span<std::byte> out) {
    const size_t rows = parts->front().rows();
    const size_t row_bytes = parts->front().row_bytes();
    while (!out.empty()) {
      const size_t count = std::min(rows - row % rows, out.size() / row_bytes);
      parts->at(row / rows).read(row % rows, out.first(count * row_bytes));
      out = out.subspan(count * row_bytes);
      row += count;
    }
  };
  return tensor;
}

Tensor transpose(Tensor source) {
  if (source.shape.size() == 1) return source;
  if (source.shape.size() == 3) {
    const Tensor flat = reshape(source, {source.columns(), source.rows()});
    std::vector<Tensor> matrices;
    for (size_t first = 0; first < flat.rows(); first += source.matrix_rows()) {
      const auto read = [=](size_t row, std::span<std::byte> out) { flat.read(first + row, out); };
      matrices.push_back(transpose({flat.name, {flat.columns(), source.matrix_rows()}, flat.type, read}));
    }
    return stack(std::move(matrices));
  }
  if (source.shape.size() != 2) fail_on_shape(source, "a matrix");
  const size_t rows = source.rows();
  const size_t columns = source.columns();
  const size_t value_bytes = value_bytes_of(source);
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
