#include "backends/cpu/weights/expert_cache.h"

#include <utility>

#include "backends/backend.h"

namespace lamina::cpu {
namespace {

size_t room_for(const PackedWeight& weight) { return round_up(weight.bytes(), kSlabGranule); }

}  // namespace

void ExpertCache::start_step() {
  ++step_;
  step_bytes_ = 0;
}

void ExpertCache::make_room(std::vector<PackedWeight*>& wanted) {
  for (const PackedWeight* weight : wanted) {
    if (const auto place = places_.find(weight); place != places_.end()) {
      entries_.splice(entries_.end(), entries_, place->second);
      if (std::exchange(place->second->step, step_) != step_) step_bytes_ += room_for(*weight);
    }
  }
  for (PackedWeight* weight : wanted) {
    if (!places_.contains(weight) && step_bytes_ + room_for(*weight) <= capacity_) admit(*weight);
  }
  std::erase_if(wanted, [&](const PackedWeight* weight) { return weight->is_in_memory || !places_.contains(weight); });
}

void ExpertCache::admit(PackedWeight& weight) {
  const size_t bytes = room_for(weight);
  Region room;
  while (bytes_ + bytes > capacity_) {
    Entry& oldest = entries_.front();
    oldest.weight->is_in_memory = false;
    bytes_ -= oldest.room.size();
    if (oldest.room.size() == bytes) room = std::move(oldest.room);  // new pages would fault and be zeroed
    places_.erase(oldest.weight);
    entries_.pop_front();
  }
  if (room.size() != bytes) room = Region(bytes, Region::Pages::huge);
  for (size_t node = 0, offset = 0; node < nodes_; offset += weight.run_bytes(node++)) {
    weight.give_room(node, room.data() + offset);
  }
  entries_.push_back({&weight, std::move(room), step_});
  bytes_ += bytes;
  step_bytes_ += bytes;
  places_[&weight] = std::prev(entries_.end());
}

}  // namespace lamina::cpu
