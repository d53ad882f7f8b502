#pragma once

#include <list>
#include <unordered_map>

#include "backends/cpu/weights/packed_weight.h"
#include "base/region.h"

namespace lamina::cpu {

// Room for the most recently used experts of a model that is larger than its memory.
//
// A step never drops an expert that it has used. Steps visit the layers in a cycle, so one that wants more than the
// cache holds would otherwise drop each expert just before the next step wants it.
class ExpertCache {
 public:
  ExpertCache(size_t capacity, size_t nodes) : capacity_(capacity), nodes_(nodes) {}

  void start_step();
  // Gives room to as many of `wanted` as fit, and leaves in it those that have room and need packing.
  void make_room(std::vector<PackedWeight*>& wanted);

  size_t capacity() const { return capacity_; }

 private:
  struct Entry {
    PackedWeight* weight;
    Region room;
    uint64_t step;  // the last that used it
  };

  void admit(PackedWeight& weight);

  size_t capacity_;
  size_t nodes_;
  size_t bytes_ = 0;
  uint64_t step_ = 0;
  size_t step_bytes_ = 0;     // of the entries that this step has used, which are the last
  std::list<Entry> entries_;  // the least recently used first
  std::unordered_map<const PackedWeight*, std::list<Entry>::iterator> places_;
};

}  // namespace lamina::cpu
