#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace lamina {

// How a tensor's numbers are stored. The values are GGUF's type ids.
enum class StorageType : uint32_t {
  f32 = 0,
  f16 = 1,
  q4_0 = 2,
  q4_1 = 3,
  q5_0 = 6,
  q5_1 = 7,
  q8_0 = 8,
  q2_k = 10,
  q3_k = 11,
  q4_k = 12,
  q5_k = 13,
  q6_k = 14,
  iq2_xxs = 16,
  iq2_xs = 17,
  iq3_xxs = 18,
  iq1_s = 19,
  iq4_nl = 20,
  iq3_s = 21,
  iq2_s = 22,
  iq4_xs = 23,
  i32 = 26,  // for tables of ids: no weight has it
  iq1_m = 29,
  bf16 = 30,
  tq1_0 = 34,
  tq2_0 = 35,
  mxfp4 = 39,
  nvfp4 = 40,
  q1_0 = 41,
  q2_0 = 42,
};

struct StorageTraits {
  std::string_view name;
  size_t block_values;
  size_t block_bytes;
};

const StorageTraits& traits_of(StorageType type);
inline bool is_quantized(StorageType type) { return traits_of(type).block_values > 1; }
// These two know the types that weights may have.
std::span<const StorageType> storage_types();
std::optional<StorageType> storage_type_named(std::string_view name);

// `values` is a whole number of blocks.
size_t bytes_for(StorageType type, size_t values);

// The exact numbers that whole blocks stand for.
void decode(StorageType type, std::span<const std::byte> bytes, std::span<float> values);

// Rounds whole blocks to f32, f16, bf16, q8_0 or q4_0.
void encode(StorageType type, std::span<const float> values, std::span<std::byte> bytes);

}  // namespace lamina
