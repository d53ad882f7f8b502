#pragma once

#include "backends/cpu/weights/tile_list.h"
#include "base/thread_pool.h"

namespace lamina::cpu {

// How far a product of one token should prefetch. Some processors need the help; others stream a sixth faster if their
// own prefetcher is left in front. So both are timed on `tiles`, of `bytes` in all, for about 20 milliseconds. `zeros`
// stands in for a token's activations.
size_t choose_lookahead(const TileList& tiles, size_t bytes, const std::byte* zeros, ThreadPool& pool);

}  // namespace lamina::cpu
