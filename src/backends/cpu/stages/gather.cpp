#include "backends/cpu/stages/gather.h"

#include <algorithm>

#include "backends/cpu/stages/cache.h"
#include "backends/host_slab.h"
#include "base/arithmetic.h"

namespace lamina::cpu {

Gatherer::Gatherer(const op::Remember& layer, const RowPlace& place, CacheTypes types)
    : layer_(layer),
      place_(place),
      types_(types),
      key_size_(stored_size(types.keys, layer.key_size)),
      value_size_(stored_size(types.values, layer.value_size)),
      page_bytes_(kPageTokens * std::max(bytes_for(types.keys, key_size_), bytes_for(types.values, value_size_))) {}

// Keys pass through the order of values on their way, which leaves latent values where they belong.
GatheredSegment Gatherer::gather(const RowFacts& row, size_t head, std::span<const uint32_t> entries,
                                 std::byte* scratch) const {
  GatheredSegment segment{};
  for (size_t page = 0; page * kPageTokens < entries.size(); ++page) {
    std::byte* keys = scratch + page * page_bytes_;
    std::byte* values = keys + scratch_bytes() / 2;
    const auto some = entries.subspan(page * kPageTokens, std::min(kPageTokens, entries.size() - page * kPageTokens));
    copy(row, some, place_.keys_of(head), types_.keys, key_size_, values);
    values_as_keys(types_.keys, key_size_, values, keys);
    if (!layer_.latent) copy(row, some, place_.values_of(head), types_.values, value_size_, values);
    segment.keys[page] = keys;
    segment.values[page] = values;
  }
  return segment;
}

void Gatherer::copy(const RowFacts& row, std::span<const uint32_t> entries, size_t offset, StorageType type,
                    size_t size, std::byte* page) const {
  const size_t bytes = bytes_for(type, size);
  std::array<const std::byte*, kPageTokens> rows;
  for (size_t i = 0; i < entries.size(); ++i) {
    const size_t position = layer_.position_of(entries[i]);
    rows[i] = HostSlab::bytes_of(row.page(place_.group, position)) + offset + slot_of(layer_, position) * bytes;
  }
  rows_as_values(type, size, {rows.data(), entries.size()}, page);
}

void put_query(std::span<const float> query, float scale, size_t number, size_t stored_size, float* tiles) {
  float* to = tiles + round_down(number, kTileQueries) * stored_size + number % kTileQueries;
  for (size_t i = 0; i < stored_size; ++i) to[i * kTileQueries] = i < query.size() ? query[i] * scale : 0;
}

}  // namespace lamina::cpu
