#include "backends/cpu/weights/lookahead.h"

#include "base/stopwatch.h"

namespace lamina::cpu {

size_t choose_lookahead(const TileList& tiles, size_t bytes, const std::byte* zeros, ThreadPool& pool) {
  constexpr size_t kNear = 512;
  constexpr size_t kCachedBytes = size_t{64} << 20;  // fewer may well stay in the last cache
  constexpr size_t kThreadBytes = size_t{4} << 20;
  constexpr int kPairs = 25;
  if (bytes < kCachedBytes) return kFarLookahead;

  // Neighbouring trials take different tiles, since the cache may hold the last one's, but mostly of the same types.
  const size_t count = divide_up(tiles.size() * kThreadBytes * pool.size(), bytes);
  size_t first = 0;
  const auto seconds_per_byte = [&](size_t lookahead) {
    const double seconds = seconds_for([&] {
      pool.for_each(count, [&](size_t piece, size_t /*thread*/) {
        const auto [weight, index] = tiles[(first + piece) % tiles.size()];
        float out[kTileColumns];
        weight.multiply(index, {zeros, 1, out, kTileColumns, lookahead}, nullptr);
      });
    });
    size_t read = 0;
    for (const size_t end = first + count; first < end; ++first)
      read += tiles[first % tiles.size()].weight.tile_bytes();
    return seconds / static_cast<double>(read);
  };
  int near_wins = 0;
  for (int pair = 0; pair < kPairs; ++pair) {
    const double near = seconds_per_byte(kNear);
    near_wins += near < seconds_per_byte(kFarLookahead) ? 1 : 0;
  }
  return 2 * near_wins > kPairs ? kNear : kFarLookahead;
}

}  // namespace lamina::cpu
