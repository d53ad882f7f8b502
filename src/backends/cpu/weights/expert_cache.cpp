#include "backends/cpu/weights/expert_cache.h"

#include "backends/backend.h"

namespace lamina::cpu {
namespace {

size_t room_for(const PackedWeight& weight) { return round_up(weight.bytes(), kSlabGranule); }

}  // namespace

void ExpertCache::make_room(std::vector<PackedWeight*>& wanted) {
  size_t kept_bytes = 0;
  for (const PackedWeight* weight : wanted) {
    if (const auto place = places_.find(weight); place != places_.end()) {
      entries_.splice(entries_.end(), entries_, place->second);
      kept_bytes += room_for(*weight);
    }
  }
  for (PackedWeight* weight : wanted) {
    if (!places_.contains(weight) && admit(*weight, kept_bytes)) kept_bytes += room_for(*weight);
  }
  std::erase_if(wanted, [&](const PackedWeight* weight) { return weight->is_in_memory || !places_.contains(weight); });
}

// The last entries, of `kept_bytes` in all, stay.
bool ExpertCache::admit(PackedWeight& weight, size_t kept_bytes) {
  const size_t bytes = room_for(weight);
  if (kept_bytes + bytes > capacity_) return false;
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
  entries_.push_back({&weight, std::move(room)});
  bytes_ += bytes;
  places_[&weight] = std::prev(entries_.end());
  return true;
}

}  // namespace lamina::cpu
