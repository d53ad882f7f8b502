#pragma once

#include <deque>
#include <optional>

#include "backends/cpu/weights/expert_cache.h"
#include "base/thread_pool.h"
#include "base/topology.h"

namespace lamina::cpu {

// All packed weights: on each memory node one region of huge pages, in the order in which a step reads them. The file
// is read a tile at a time and never mapped, so only the packed copy is ever resident.
//
// If they do not all fit, those that every step reads come first, and experts share what is left. The rest stay in the
// file.
class Weights {
 public:
  enum class Use { every_step, when_chosen };

  Weights(const Kernels& kernels, size_t nodes) : kernels_(kernels), nodes_(nodes) {}

  PackedWeight& request(std::shared_ptr<const Tensor> tensor, size_t first_row, size_t rows, Use use);
  void load(size_t most_bytes, const Topology& topology, ThreadPool& pool);

  void start_step() {
    if (cache_) cache_->start_step();
  }
  // Brings a stage's chosen experts into memory, as far as they fit. It changes `chosen`.
  void fetch(std::vector<PackedWeight*>& chosen, ThreadPool& pool);

  void multiply(const PackedWeight& weight, size_t tile, Batch batch, size_t thread) const {
    if (batch.tokens == 1) batch.lookahead = lone_lookahead_;
    weight.multiply(tile, batch, scratch(thread));
  }

  size_t nodes() const { return nodes_; }
  size_t bytes() const { return resident_bytes() + (cache_ ? cache_->capacity() : 0); }
  size_t working_bytes() const { return all_fit_ ? 0 : scratch_.size(); }

 private:
  std::byte* scratch(size_t thread) const { return scratch_.data() + thread * scratch_bytes_; }
  size_t resident_bytes() const;
  std::vector<PackedWeight*> choose_residents(size_t most_bytes);
  void pack(std::span<PackedWeight* const> weights, ThreadPool& pool);

  struct Request {
    PackedWeight weight;
    Use use;
  };

  const Kernels& kernels_;
  size_t nodes_;
  std::deque<Request> requests_;
  std::vector<Region> regions_;  // by node
  bool all_fit_ = true;
  std::optional<ExpertCache> cache_;
  size_t scratch_bytes_ = 0;  // of each thread
  Region scratch_;
  size_t lone_lookahead_ = kFarLookahead;  // for one token
};

}  // namespace lamina::cpu
