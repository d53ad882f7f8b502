#pragma once

#include <list>
#include <unordered_map>

#include "backends/cpu/weights/packed_weight.h"
#include "base/region.h"

namespace lamina::cpu {

// Room for the most recently used experts of a model that is larger than its memory.
class ExpertCache {
 public:
  ExpertCache(size_t capacity, size_t nodes) : capacity_(capacity), nodes_(nodes) {}

  // Gives room to as many of `wanted` as fit together, and leaves in it those that have room and need packing.
  void make_room(std::vector<PackedWeight*>& wanted);

  size_t capacity() const { return capacity_; }

 private:
  struct Entry {
    PackedWeight* weight;
    Region room;
  };

  bool admit(PackedWeight& weight, size_t kept_bytes);

  size_t capacity_;
  size_t nodes_;
  size_t bytes_ = 0;
  std::list<Entry> entries_;  // the least recently used first
  std::unordered_map<const PackedWeight*, std::list<Entry>::iterator> places_;
};

}  // namespace lamina::cpu
