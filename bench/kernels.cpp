// The CPU's matrix products on one core: multiply-adds a second for many tokens, and bytes a second for few.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <random>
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
    kernels.multiply({weights + *offset, kPanels, blocks}, {activations.data(), tokens, out.data(), kPanels * kLanes});
    *offset = (*offset + tile_bytes) % (kWeightBytes / 2);
  }
  state.counters["multiply-adds"] = {static_cast<double>(out.size() * columns),
                                     benchmark::Counter::kIsIterationInvariantRate};
  state.counters["bytes"] = {static_cast<double>(tile_bytes), benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace
}  // namespace lamina::cpu

int main(int argc, char** argv) {
  const lamina::Region weights(lamina::cpu::kWeightBytes, lamina::Region::Pages::huge);
  // Any pair of these bytes is a normal float, and any codebook has their entries. They vary, as look-ups do.
  std::minstd_rand random;
  for (size_t i = 0; i < 4093; ++i) weights.data()[i] = static_cast<std::byte>(0x20 + random() % 32);
  for (size_t i = 4093; i < weights.size(); i += 4093) {
    std::memcpy(weights.data() + i, weights.data(), std::min<size_t>(4093, weights.size() - i));
  }
  size_t offset = 0;
  for (const auto type : lamina::storage_types()) {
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
