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
  q5_0 = 6,
  q8_0 = 8,
  q4_k = 12,
  q5_k = 13,
  q6_k = 14,
  bf16 = 30,
};

struct StorageTraits {
  std::string_view name;
  size_t block_values;
  size_t block_bytes;
};

const StorageTraits& traits_of(StorageType type);
std::optional<StorageType> storage_type_named(std::string_view name);

// `values` is a whole number of blocks.
size_t bytes_for(StorageType type, size_t values);

// The exact numbers that whole blocks stand for.
void decode(StorageType type, std::span<const std::byte> bytes, std::span<float> values);

// Rounds whole blocks to f32, f16, bf16, q8_0 or q4_0.
void encode(StorageType type, std::span<const float> values, std::span<std::byte> bytes);

}  // namespace lamina
