#pragma once

#include <vector>

#include "backends/cpu/weights/packed_weight.h"
#include "base/thread_pool.h"

namespace lamina::cpu {

// The pieces of a stage of products: each tile of each bundle of weights, for each party of tokens.
//
// Consecutive pieces share their activations and read consecutive weights. The pieces of a memory node's tiles lie
// together, where the threads of that node start.
class TileOrder {
 public:
  struct Tile {
    size_t bundle;
    size_t index;
  };

  explicit TileOrder(size_t nodes) : tiles_(nodes) {}

  void add_bundle(size_t columns) {
    const size_t count = divide_up(columns, kTileColumns);
    for (size_t index = 0; index < count; ++index) {
      tiles_[index / divide_up(count, tiles_.size())].push_back({bundles_, index});
    }
    ++bundles_;
  }

  // Calls work(party, tile, thread).
  template <typename Work>
  void for_each(ThreadPool& pool, size_t parties, const Work& work) const {
    const size_t most = tiles_.front().size();
    pool.for_each(tiles_.size() * parties * most, [&](size_t piece, size_t thread) {
      const std::vector<Tile>& tiles = tiles_[piece / (parties * most)];
      if (piece % most < tiles.size()) work(piece / most % parties, tiles[piece % most], thread);
    });
  }

 private:
  std::vector<std::vector<Tile>> tiles_;  // by node; the first has the most
  size_t bundles_ = 0;
};

}  // namespace lamina::cpu
