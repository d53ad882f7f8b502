#pragma once

#include "memory/digest.h"
#include "memory/sequence.h"
#include "memory/slab_folder.h"

namespace lamina {

// The cache that outlives the process. Each slab is a file, named after the digest of all that its content depends
// on: `identity`, the strengths, and the tokens up to its end. A sequence can resume wherever all its slabs are there,
// and saving it writes only those that are not.
class DiskCache {
 public:
  DiskCache(const MemoryPlan& plan, std::string_view identity, SlabFolder folder);

  // `position` is one that the sequence still has all slabs for.
  void save(const Sequence& sequence, size_t position);

  // The furthest position up to `limit` that the sequence could move to; its own if there is none.
  size_t furthest(const Sequence& sequence, size_t limit) const;
  // Moves it there. False if files were damaged or have gone; the sequence is then fit only for discarding.
  bool load(Sequence& sequence, size_t position, Pool& pool);

 private:
  const MemoryPlan& plan_;
  Digest identity_;
  SlabFolder folder_;
  bool has_warned_of_size_ = false;
};

}  // namespace lamina
