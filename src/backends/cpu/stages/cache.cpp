#include "backends/cpu/stages/cache.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/kernels/kernels.h"
#include "backends/host_slab.h"

namespace lamina::cpu {
namespace {

enum class Order { by_number, by_token };

template <size_t kNumberBytes>
void scatter(std::span<const std::byte> numbers, std::byte* to) {
  for (size_t i = 0; i < numbers.size(); i += kNumberBytes)
    std::memcpy(to + i * kPageTokens, &numbers[i], kNumberBytes);
}

void write_head(std::span<const float> head, StorageType type, Order order, size_t token, std::byte* block) {
  constexpr size_t kMostColumns = 32;
  const StorageTraits& traits = traits_of(type);
  const bool is_rounded = traits.block_values > 1;
  const size_t columns = is_rounded ? traits.block_values : kLanes;
  const size_t bytes = columns / traits.block_values * traits.block_bytes;
  const size_t scale_bytes = is_rounded ? sizeof(uint16_t) : 0;
  const size_t number_bytes = is_rounded ? 1 : traits.block_bytes;

  for (size_t first = 0; first < head.size(); first += columns, block += bytes * kPageTokens) {
    std::array<float, kMostColumns> padded{};
    alignas(float) std::array<std::byte, kLanes * sizeof(float)> encoded;
    std::copy_n(&head[first], std::min(columns, head.size() - first), padded.begin());
    encode(type, {padded.data(), columns}, {encoded.data(), bytes});

    std::copy_n(encoded.begin(), scale_bytes, block + token * scale_bytes);
    const std::span<const std::byte> numbers(&encoded[scale_bytes], bytes - scale_bytes);
    std::byte* body = block + scale_bytes * kPageTokens;
    if (order == Order::by_token) {
      std::ranges::copy(numbers, body + token * numbers.size());
    } else {
      (number_bytes == 4   ? scatter<4>
       : number_bytes == 2 ? scatter<2>
                           : scatter<1>)(numbers, body + token * number_bytes);
    }
  }
}

}  // namespace

void remember_row(const op::Remember& layer, const RowPlace& place, CacheTypes types, const RowFacts& row,
                  const float* keys, const float* values) {
  std::byte* page = HostSlab::bytes_of(row.page(place.group, row.position));
  const size_t token = row.position % kPageTokens;
  for (size_t head = 0; head < layer.heads; ++head) {
    write_head({keys + head * layer.key_size, layer.key_size}, types.keys, Order::by_number, token,
               page + place.keys_of(head));
    write_head({values + head * layer.value_size, layer.value_size}, types.values, Order::by_token, token,
               page + place.values_of(head));
  }
}

}  // namespace lamina::cpu
