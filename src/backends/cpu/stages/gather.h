#pragma once

#include <array>

#include "backends/cpu/kernels/kernels.h"
#include "backends/step.h"

namespace lamina::cpu {

// One head's keys and values at up to kSegmentTokens slots, in pages as the attention kernels read them.
struct GatheredSegment {
  std::array<const std::byte*, kSegmentTokens / kPageTokens> keys;
  std::array<const std::byte*, kSegmentTokens / kPageTokens> values;
};

// Reads any entries of a layer whose place is `gathered`.
class Gatherer {
 public:
  Gatherer(const op::Remember& layer, const RowPlace& place, CacheTypes types);

  size_t scratch_bytes() const { return 2 * kSegmentTokens / kPageTokens * page_bytes_; }

  // The slots past `entries` may hold anything.
  GatheredSegment gather(const RowFacts& row, size_t head, std::span<const uint32_t> entries, std::byte* scratch) const;

 private:
  void copy(const RowFacts& row, std::span<const uint32_t> entries, size_t offset, StorageType type, size_t size,
            std::byte* page) const;

  op::Remember layer_;
  RowPlace place_;
  CacheTypes types_;
  size_t key_size_;  // as stored, and so is the next
  size_t value_size_;
  size_t page_bytes_;
};

// Puts one query, times `scale`, into its place among tiles of queries: [tile][column][query].
void put_query(std::span<const float> query, float scale, size_t number, size_t stored_size, float* tiles);

}  // namespace lamina::cpu
