// Each row has entries of its own, so they are gathered into segments for its queries alone. The segments follow from
// the row's lists and position, have a softmax each, and merge in order, whichever threads take them.
#include <algorithm>
#include <limits>
#include <numeric>

#include "backends/cpu/stages/bands.h"
#include "backends/cpu/stages/gather.h"
#include "backends/cpu/stages/stage.h"
#include "base/arithmetic.h"
#include "graph/sources.h"

namespace lamina::cpu {
namespace {

// A key head with more query heads than this is shared out in bands, each of which gathers for itself.
constexpr size_t kMostGatheringHeads = 64;

struct Source {
  op::Remember layer;
  Gatherer gatherer;
  std::optional<Place> lists;
  size_t most_entries;  // for one row: with lists, the width of each
};

// One row's queries in one band of heads.
struct Band {
  const RowFacts& facts;
  size_t row;
  size_t first_head;
  size_t key_head;
};

// The entries that a band sees in one source.
struct Seen {
  const float* list;  // or, if this is null, those from `first` on
  size_t first;
  size_t count;
};

Seen seen_by(const Band& band, const Source& source) {
  if (!source.lists) {
    const size_t first = source.layer.reach.first_seen(band.facts.position);
    return {nullptr, first, source.layer.entries_until(band.facts.position) - first};
  }
  const float* list = source.lists->row(band.row) + band.key_head * source.most_entries;
  const float* end = std::partition_point(list, list + source.most_entries, [](float entry) { return entry >= 0; });
  return {list, 0, static_cast<size_t>(end - list)};
}

class SparseAttentionStage final : public Stage {
 public:
  SparseAttentionStage(op::AttendSparsely attend, NodeId id, const Compilation& compilation)
      : attend_(std::move(attend)),
        rows_(compilation.graph[id].rows),
        shape_(*compilation.graph[compilation.graph[id].inputs[1]].as<op::Remember>()),
        queries_(compilation.input(id, 0)),
        out_(compilation.buffers.place(id)),
        kernels_(compilation.kernels.attention),
        score_(kernels_.cache(compilation.plan.types.keys).score),
        mix_(kernels_.cache(compilation.plan.types.values).mix),
        key_size_(stored_size(compilation.plan.types.keys, shape_.key_size)),
        value_size_(stored_size(compilation.plan.types.values, shape_.value_size)),
        heads_(band_heads(compilation.graph[id].width / shape_.value_size / shape_.heads, kMostGatheringHeads)),
        bands_(compilation.graph[id].width / shape_.value_size / heads_),
        partial_floats_(heads_ * value_size_ + round_up(2 * heads_, kLanes)),
        busy_bands_(compilation.threads == 1 ? 0 : 2 * compilation.threads) {
    const Graph& graph = compilation.graph;
    for (const auto& [memory, lists] : sources_of(graph, graph[id])) {
      const op::Remember& layer = *graph[memory].as<op::Remember>();
      const size_t reach = layer.reach.kind == Reach::Kind::all ? compilation.limits.context : layer.reach.size;
      sources_.push_back({layer, Gatherer(layer, compilation.plan.rows.at(memory), compilation.plan.types),
                          lists ? std::optional(compilation.input(id, *lists)) : std::nullopt,
                          lists ? graph[graph[id].inputs[*lists]].width / layer.heads : reach / layer.stride});
      most_segments_ += divide_up(sources_.back().most_entries, kSegmentTokens);
    }
  }

  ScratchSizes scratch_sizes() const override {
    const size_t floats = round_up(heads_, kTileQueries) * key_size_ + heads_ * kSegmentTokens + 2 * partial_floats_;
    return {floats * sizeof(float) + sources_.front().gatherer.scratch_bytes(),
            busy_bands_ * most_segments_ * partial_floats_ * sizeof(float)};
  }

  void run(const Workshop& workshop) override {
    const std::span<const RowFacts> rows = workshop.step.rows(rows_);
    if (rows.size() * bands_ < busy_bands_) return run_by_segments(workshop, rows);
    workshop.pool.for_each(rows.size() * bands_, [&](size_t index, size_t thread) {
      const Band band = band_at(rows, index);
      const Scratch scratch = scratch_at(workshop.scratch(thread));
      put_queries(band, scratch.queries);
      combine(band, scratch.whole, [&](size_t segment) {
        attend_segment(band, segment, scratch, scratch.part);
        return scratch.part;
      });
    });
  }

 private:
  struct Scratch {
    float* queries;
    float* scores;  // [query][slot]
    Partial part;
    Partial whole;
    std::byte* pages;
  };

  Partial partial_at(float* start) const { return {start, reinterpret_cast<Softmax*>(start + heads_ * value_size_)}; }

  Scratch scratch_at(float* queries) const {
    float* scores = queries + round_up(heads_, kTileQueries) * key_size_;
    float* part = scores + heads_ * kSegmentTokens;
    return {queries, scores, partial_at(part), partial_at(part + partial_floats_),
            reinterpret_cast<std::byte*>(part + 2 * partial_floats_)};
  }

  // Consecutive bands read the same head.
  Band band_at(std::span<const RowFacts> rows, size_t index) const {
    const size_t band = index / rows.size();
    return {rows[index % rows.size()], index % rows.size(), band * heads_, band / (bands_ / shape_.heads)};
  }

  size_t segments_of(const Band& band) const {
    size_t segments = 0;
    for (const Source& source : sources_) segments += divide_up(seen_by(band, source).count, kSegmentTokens);
    return segments;
  }

  // With too few bands for the threads, each segment is a piece.
  void run_by_segments(const Workshop& workshop, std::span<const RowFacts> rows) const {
    const size_t bands = rows.size() * bands_;
    size_t segments = 0;
    for (size_t index = 0; index < bands; ++index) segments = std::max(segments, segments_of(band_at(rows, index)));
    const auto part = [&](size_t piece) {
      return partial_at(reinterpret_cast<float*>(workshop.common) + piece * partial_floats_);
    };
    workshop.pool.for_each(bands * segments, [&](size_t piece, size_t thread) {
      const Band band = band_at(rows, piece / segments);
      const Scratch scratch = scratch_at(workshop.scratch(thread));
      put_queries(band, scratch.queries);
      attend_segment(band, piece % segments, scratch, part(piece));
    });
    workshop.pool.for_each(bands, [&](size_t index, size_t thread) {
      combine(band_at(rows, index), scratch_at(workshop.scratch(thread)).whole,
              [&](size_t segment) { return part(index * segments + segment); });
    });
  }

  void put_queries(const Band& band, float* tiles) const {
    for (size_t query = 0; query < heads_; ++query) {
      const float* from = queries_.row(band.row) + (band.first_head + query) * shape_.key_size;
      put_query({from, shape_.key_size}, attend_.scale, query, key_size_, tiles);
    }
  }

  // Merges part_of(segment) for each of the band's segments, and writes its results.
  template <typename PartOf>
  void combine(const Band& band, Partial whole, PartOf part_of) const {
    std::fill_n(whole.sums, heads_ * value_size_, 0.0F);
    for (size_t query = 0; query < heads_; ++query) {
      whole.softmaxes[query] = attend_.sinks.empty() ? Softmax{std::numeric_limits<float>::lowest(), 0}
                                                     : Softmax{attend_.sinks[band.first_head + query], 1};
    }
    for (size_t segment = 0, segments = segments_of(band); segment < segments; ++segment) {
      const Partial part = part_of(segment);
      for (size_t query = 0; query < heads_; ++query) {
        kernels_.merge(whole.softmaxes[query], whole.sums + query * value_size_, part.softmaxes[query],
                       part.sums + query * value_size_, value_size_);
      }
    }
    for (size_t query = 0; query < heads_; ++query) {
      const float* sums = whole.sums + query * value_size_;
      std::transform(sums, sums + shape_.value_size, out_.row(band.row) + (band.first_head + query) * shape_.value_size,
                     [share = 1 / whole.softmaxes[query].total](float sum) { return sum * share; });
    }
  }

  // Segments count through the sources in order. One past the band's last is left alone.
  void attend_segment(const Band& band, size_t segment, const Scratch& scratch, Partial part) const {
    for (const Source& source : sources_) {
      const Seen seen = seen_by(band, source);
      const size_t start = segment * kSegmentTokens;
      if (start >= seen.count) {
        segment -= divide_up(seen.count, kSegmentTokens);
        continue;
      }
      const size_t count = std::min(kSegmentTokens, seen.count - start);
      std::array<uint32_t, kSegmentTokens> entries;
      if (seen.list != nullptr) {
        std::copy_n(seen.list + start, count, entries.begin());
      } else {
        std::iota(entries.begin(), entries.end(), static_cast<uint32_t>(seen.first + start));
      }
      return attend_slots(source.gatherer.gather(band.facts, band.key_head, {entries.data(), count}, scratch.pages),
                          count, scratch, part);
    }
  }

  // All scores come before all sums, so that only the keys or only the values have to stay in the cache.
  void attend_slots(const GatheredSegment& segment, size_t count, const Scratch& scratch, Partial part) const {
    const Shelf keys{segment.keys.data(), segment.keys.data(), key_size_};
    const Shelf values{segment.values.data(), segment.values.data(), value_size_};
    for (size_t tile = 0; tile < heads_; tile += kTileQueries) {
      score_(keys, 0, count, scratch.queries + tile * key_size_, std::min(kTileQueries, heads_ - tile),
             scratch.scores + tile * kSegmentTokens);
    }
    for (size_t query = 0; query < heads_; ++query) {
      part.softmaxes[query] = kernels_.soften(scratch.scores + query * kSegmentTokens, 0, count, {});
    }
    std::fill_n(part.sums, heads_ * value_size_, 0.0F);
    for (size_t tile = 0; tile < heads_; tile += kTileQueries) {
      mix_(values, 0, count, scratch.scores + tile * kSegmentTokens, std::min(kTileQueries, heads_ - tile),
           part.sums + tile * value_size_);
    }
  }

  op::AttendSparsely attend_;
  Rows rows_;
  op::Remember shape_;  // the heads and sizes of every source
  Place queries_;
  Place out_;
  AttentionKernels kernels_;
  decltype(CacheKernels::score) score_;
  decltype(CacheKernels::mix) mix_;
  size_t key_size_;  // as stored, and so is the next
  size_t value_size_;
  size_t heads_;  // in a band
  size_t bands_;
  size_t partial_floats_;
  size_t busy_bands_;
  std::vector<Source> sources_;
  size_t most_segments_ = 0;
};

}  // namespace

std::unique_ptr<Stage> make_stage(const op::AttendSparsely& attend, NodeId id, const Compilation& compilation) {
  return std::make_unique<SparseAttentionStage>(attend, id, compilation);
}

}  // namespace lamina::cpu
