#include "backends/cpu/kernels/simd/functions.h"
#include "backends/cpu/kernels/table.h"

namespace lamina::cpu::LAMINA_ISA {
namespace {

[[gnu::flatten]] void add(const float* left, const float* right, float* out, size_t size) {
  for (size_t i = 0; i < size; i += kLanes) store(out + i, load(left + i) + load(right + i));
}

[[gnu::flatten]] void multiply(const float* left, const float* right, float* out, size_t size) {
  for (size_t i = 0; i < size; i += kLanes) store(out + i, load(left + i) * load(right + i));
}

[[gnu::flatten]] void add_scaled(const float* left, const float* right, float factor, float* out, size_t size) {
  for (size_t i = 0; i < size; i += kLanes) store(out + i, fused(load(right + i), spread(factor), load(left + i)));
}

template <Floats (*kFunction)(Floats)>
[[gnu::flatten]] void map(const float* x, float* out, size_t size) {
  for (size_t i = 0; i < size; i += kLanes) store(out + i, kFunction(load(x + i)));
}

void square_roots(const float* x, float* out, size_t size) {
  for (size_t i = 0; i < size; ++i) out[i] = __builtin_sqrtf(x[i]);
}

void activate(op::Activate::Function function, const float* x, float* out, size_t size) {
  using Function = op::Activate::Function;
  switch (function) {
    case Function::silu: return map<silu>(x, out, size);
    case Function::gelu: return map<gelu>(x, out, size);
    case Function::exact_gelu: return map<exact_gelu>(x, out, size);
    case Function::sigmoid: return map<sigmoid>(x, out, size);
    case Function::tanh: return map<tanh>(x, out, size);
    case Function::relu: return map<relu>(x, out, size);
    case Function::step: return map<step>(x, out, size);
    case Function::exp: return map<exp>(x, out, size);
    case Function::softplus: return map<softplus>(x, out, size);
    case Function::sqrt: return square_roots(x, out, size);
  }
}

[[gnu::flatten]] float sum(const float* x, size_t size) {
  Floats sums{};
  for (size_t i = 0; i < size; i += kLanes) sums = sums + load(x + i, size - i);
  return fold(sums, kPlus);
}

[[gnu::flatten]] void normalize(const op::Normalize& norm, const float* x, float* out) {
  const size_t size = norm.group;
  if (norm.centered) {
    const float mean = sum(x, size) / static_cast<float>(size);
    for (size_t i = 0; i < size; i += kLanes) store(out + i, load(x + i, size - i) - mean, size - i);
    x = out;
  }
  Floats squares{};
  for (size_t i = 0; i < size; i += kLanes) {
    const Floats values = load(x + i, size - i);
    squares = fused(values, values, squares);
  }
  const float factor = 1 / __builtin_sqrtf(fold(squares, kPlus) / static_cast<float>(size) + norm.epsilon);
  for (size_t i = 0; i < size; i += kLanes) store(out + i, load(x + i, size - i) * factor, size - i);
}

[[gnu::flatten]] void mix(const float* x, const float* weights, size_t slots, float* out, size_t size) {
  for (size_t i = 0; i < size; i += kLanes) {
    Floats sums{};
    for (size_t slot = 0; slot < slots; ++slot) {
      sums = fused(load(x + slot * size + i, size - i), spread(weights[slot]), sums);
    }
    store(out + i, sums, size - i);
  }
}

}  // namespace

RowKernels row_kernels() { return {add, multiply, add_scaled, activate, sum, normalize, mix}; }

}  // namespace lamina::cpu::LAMINA_ISA
