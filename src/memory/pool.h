#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "backends/backend.h"

namespace lamina {

// Sequences, the prefix tree and snapshots share slabs. One with several holders is never written.
using SharedSlab = std::shared_ptr<Slab>;

// Hands out slabs within a budget, and gets them back when their last holder lets go. It outlives them.
class Pool {
 public:
  // `reclaim` lets go of something that is merely cached; false if there is nothing.
  Pool(Backend& backend, size_t budget, std::function<bool()> reclaim);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  // Leaves the caller as the only holder: of a new slab if it had none, of a copy if it has to share.
  // Throws std::bad_alloc if the budget or the system has no room even with nothing cached.
  void make_writable(SharedSlab& slab, size_t bytes);

  size_t budget() const { return budget_; }
  size_t used_bytes() const { return used_; }

 private:
  struct Spare {
    size_t bytes;
    std::unique_ptr<Slab> slab;
  };

  SharedSlab try_allocate(size_t bytes);
  std::unique_ptr<Slab> take_spare(size_t bytes);
  void take_back(std::unique_ptr<Slab> slab, size_t bytes);

  Backend& backend_;
  size_t budget_;
  std::function<bool()> reclaim_;
  std::vector<Spare> spares_;
  size_t used_ = 0;
  size_t spare_bytes_ = 0;  // used_ + spare_bytes_ <= budget_
};

}  // namespace lamina
