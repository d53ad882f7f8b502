#pragma once

#include <cstddef>
#include <span>

namespace lamina {

// Zeroed memory straight from the system, aligned to a page. It costs nothing until it is touched, and goes back to
// the system when it is destroyed. Throws std::bad_alloc.
class Region {
 public:
  // Huge pages make streaming faster, but the first touch of one makes all of it resident.
  enum class Pages { small, huge };

  Region() = default;
  Region(size_t bytes, Pages pages);
  Region(Region&& other) noexcept;
  Region& operator=(Region&& other) noexcept;
  ~Region();

  // Gives up its first `bytes`, and the rest of their last page, as a region of their own.
  Region cut(size_t bytes);

  std::byte* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace lamina
