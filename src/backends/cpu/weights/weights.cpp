#include "backends/cpu/weights/weights.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/weights/lookahead.h"

namespace lamina::cpu {

PackedWeight& Weights::request(std::shared_ptr<const Tensor> tensor, size_t first_row, size_t rows, Use use) {
  const ProductKernels product = kernels_.product(tensor->type);
  requests_.push_back({{product, std::move(tensor), first_row, rows, nodes_}, use});
  scratch_bytes_ = std::max(scratch_bytes_, round_up(requests_.back().weight.scratch_bytes(), kLineBytes));
  return requests_.back().weight;
}

std::vector<PackedWeight*> Weights::choose_residents(size_t most_bytes) {
  size_t total = 0;
  for (const Request& request : requests_) total += request.weight.bytes();
  all_fit_ = total <= most_bytes;
  std::vector<PackedWeight*> residents;
  bool has_experts = false;
  for (auto& [weight, use] : requests_) {
    has_experts |= use == Use::when_chosen;
    if ((all_fit_ || use == Use::every_step) && weight.bytes() <= most_bytes) {
      residents.push_back(&weight);
      most_bytes -= weight.bytes();
    }
  }
  if (has_experts && !all_fit_) cache_.emplace(most_bytes, nodes_);
  return residents;
}

void Weights::load(size_t most_bytes, const Topology& topology, ThreadPool& pool) {
  const std::vector<PackedWeight*> residents = choose_residents(most_bytes);
  for (size_t node = 0; node < nodes_; ++node) {
    size_t bytes = 0;
    for (const PackedWeight* weight : residents) bytes += weight->run_bytes(node);
    std::byte* next = regions_.emplace_back(bytes, Region::Pages::huge).data();
    if (nodes_ > 1) topology.bind_memory({next, bytes}, node);
    for (PackedWeight* weight : residents) weight->give_room(node, std::exchange(next, next + weight->run_bytes(node)));
  }
  scratch_ = Region(scratch_bytes_ * pool.size(), Region::Pages::small);
  pack(residents, pool);
  scratch_ = Region(scratch_.size(), Region::Pages::small);  // untouched again, and for good if all is resident
  lone_lookahead_ = choose_lookahead(TileList(residents), resident_bytes(), scratch_.data(), pool);
}

void Weights::fetch(std::vector<PackedWeight*>& chosen, ThreadPool& pool) {
  if (!cache_) return;
  cache_->make_room(chosen);
  pack(chosen, pool);
}

void Weights::pack(std::span<PackedWeight* const> weights, ThreadPool& pool) {
  const TileList tiles(weights);
  pool.for_each(tiles.size(), [&](size_t piece, size_t thread) {
    const auto [weight, index] = tiles[piece];
    weight.pack(index, scratch(thread));
  });
  for (PackedWeight* weight : weights) weight->is_in_memory = true;
}

size_t Weights::resident_bytes() const {
  size_t total = 0;
  for (const Region& region : regions_) total += region.size();
  return total;
}

}  // namespace lamina::cpu
