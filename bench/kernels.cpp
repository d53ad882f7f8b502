// The CPU's matrix products on one core: multiply-adds a second for many tokens, and bytes a second for few.
#include <benchmark/benchmark.h>

#include <cstring>
#include <vector>

#include "backends/cpu/instruction_set.h"
#include "base/region.h"

namespace lamina::cpu {
namespace {

constexpr size_t kWeightBytes = size_t{512} << 20;  // more than any cache

void product(benchmark::State& state, StorageType type, const std::byte* weights, size_t* offset) {
  constexpr size_t kPanels = 4;
  const auto tokens = static_cast<size_t>(state.range(0));
  const auto columns = static_cast<size_t>(state.range(1));
  const ProductKernels kernels = choose_instruction_set("").kernels.product(type);
  const size_t blocks = columns / kernels.block_columns;
  const size_t tile_bytes = kPanels * blocks * kernels.weight_block_bytes;

  const Region activations(tokens * blocks * kernels.activation_block_bytes, Region::Pages::huge);
  const std::vector<float> row(columns, 1);
  for (size_t token = 0; token < tokens; ++token) {
    kernels.prepare(row.data(), columns, activations.data() + token * kernels.activation_block_bytes, tokens);
  }

  std::vector<float> out(tokens * kPanels * kLanes);
  while (state.KeepRunning()) {
    kernels.multiply({weights + *offset, activations.data(), kPanels, blocks, tokens, out.data(), kPanels * kLanes});
    *offset = (*offset + tile_bytes) % (kWeightBytes / 2);
  }
  state.counters["multiply-adds"] = {static_cast<double>(out.size() * columns),
                                     benchmark::Counter::kIsIterationInvariantRate};
  state.counters["bytes"] = {static_cast<double>(tile_bytes), benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace
}  // namespace lamina::cpu

int main(int argc, char** argv) {
  using enum lamina::StorageType;
  const lamina::Region weights(lamina::cpu::kWeightBytes, lamina::Region::Pages::huge);
  std::memset(weights.data(), 0x3C, weights.size());  // a normal number in every float format
  size_t offset = 0;
  for (const auto type : {f32, f16, bf16, q8_0, q4_0, q5_0, q4_k, q5_k, q6_k}) {
    benchmark::RegisterBenchmark(std::string(traits_of(type).name).c_str(), lamina::cpu::product, type, weights.data(),
                                 &offset)
        ->ArgNames({"tokens", "columns"})
        ->Args({1, 2048})
        ->Args({4, 2048})
        ->Args({8, 2048})
        ->Args({128, 2048})
        ->Args({128, 8192});
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
