#include "layers/convolution.h"

#include "base/error.h"

namespace lamina {
namespace {

Value add_bias(const Scope& scope, Value x, std::string_view name) {
  return x + scope.vector(std::string(name) + ".bias", x.width());
}

}  // namespace

Value centered_convolution(const Scope& scope, Value x, std::string_view name, size_t width) {
  const Tensor& kernel = scope.tensor(name, {Scope::kAny, x.width(), width});
  Tensor matrix = kernel;
  matrix.shape = {kernel.columns() * x.width(), width};
  matrix.read = [read = kernel.read, inputs = x.width()](size_t row, std::span<std::byte> out) {
    read(row * inputs, out);
  };
  return add_bias(scope, neighbours(x, kernel.columns()).apply(op::Linear{matrix, matrix.name}, width), name);
}

Value centered_depthwise(const Scope& scope, Value x, std::string_view name) {
  const size_t taps = scope.tensor(name, {Scope::kAny, 1, x.width()}).columns();
  const Value products = neighbours(x, taps) * scope.vector(name, taps * x.width());
  return add_bias(scope, sum_heads(products.split(x.width())), name);
}

Value group_norm(const Scope& scope, Value x, std::string_view name) {
  const Value groups = x.split(scope.count("attention.group_norm_groups"));
  const Value centered = groups - mean(average(groups));
  const Value variance = mean(average(centered * centered));
  return scope.scale_and_shift((centered / sqrt(variance + scope.positive("attention.group_norm_epsilon"))).split(1),
                               name);
}

}  // namespace lamina
