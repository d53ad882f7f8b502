#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace lamina::grammar {

// Numbers lists of words in the order in which they are first seen.
class Interner {
 public:
  using Key = std::span<const uint32_t>;

  uint32_t size() const { return starts_.size() - 1; }
  size_t bytes() const { return (words_.size() + starts_.size() + slots_.size()) * sizeof(uint32_t); }
  // Valid until the next `intern`.
  Key operator[](uint32_t id) const { return {words_.data() + starts_[id], words_.data() + starts_[id + 1]}; }

  uint32_t intern(Key key) {
    uint32_t& slot = slot_for(key);
    if (slot != kFree) return slot;
    slot = size();
    words_.insert(words_.end(), key.begin(), key.end());
    starts_.push_back(words_.size());
    if (2 * size_t{size()} > slots_.size()) {
      slots_.assign(4 * slots_.size(), kFree);
      for (uint32_t id = 0; id < size(); ++id) slot_for((*this)[id]) = id;
    }
    return size() - 1;
  }

  void clear() {
    words_.clear();
    starts_.resize(1);
    slots_.assign(kFewestSlots, kFree);
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;
  static constexpr size_t kFewestSlots = 64;

  uint32_t& slot_for(Key key) {
    uint64_t hash = key.size();
    for (const uint32_t word : key) hash = (hash ^ word ^ hash >> 29) * 0x9E3779B97F4A7C15;
    for (size_t i = hash >> 32;; ++i) {
      uint32_t& slot = slots_[i & (slots_.size() - 1)];
      if (slot == kFree) return slot;
      const Key held = (*this)[slot];
      if (std::equal(key.begin(), key.end(), held.begin(), held.end())) return slot;
    }
  }

  std::vector<uint32_t> words_;
  std::vector<uint32_t> starts_{0};
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(kFewestSlots, kFree);  // open addressing, at most half full
};

template <typename Element>
void sort_unique(std::vector<Element>& elements) {
  std::sort(elements.begin(), elements.end());
  elements.erase(std::unique(elements.begin(), elements.end()), elements.end());
}

}  // namespace lamina::grammar
