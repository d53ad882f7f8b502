#include "base/region.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/arithmetic.h"

namespace lamina {

Region::Region(size_t bytes, Pages pages) {
  if (bytes == 0) return;
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  madvise(start, bytes, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);  // only advice, so it may fail
  bytes_ = {static_cast<std::byte*>(start), bytes};
}

Region::Region(Region&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

Region& Region::operator=(Region&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

Region Region::cut(size_t bytes) {
  Region front;
  front.bytes_ = bytes_.first(bytes);
  bytes_ = bytes_.subspan(std::min(bytes_.size(), round_up(bytes, sysconf(_SC_PAGESIZE))));
  return front;
}

Region::~Region() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace lamina
