#pragma once

#include <algorithm>
#include <span>

#include "backends/cpu/weights/packed_weight.h"

namespace lamina::cpu {

// The tiles of some weights, numbered in one row.
class TileList {
 public:
  struct Tile {
    const PackedWeight& weight;
    size_t index;
  };

  explicit TileList(std::span<PackedWeight* const> weights) : weights_(weights), starts_{0} {
    for (const PackedWeight* weight : weights) starts_.push_back(starts_.back() + weight->tiles());
  }

  size_t size() const { return starts_.back(); }

  Tile operator[](size_t number) const {
    const size_t weight = std::ranges::upper_bound(starts_, number) - starts_.begin() - 1;
    return {*weights_[weight], number - starts_[weight]};
  }

 private:
  std::span<PackedWeight* const> weights_;
  std::vector<size_t> starts_;  // and the end
};

}  // namespace lamina::cpu
