#pragma once

#include <string>
#include <vector>

#include "base/file.h"

namespace lamina::gguf {

inline constexpr uint64_t kLargestHeader = uint64_t{256} << 20;

// Reads a header from front to back through a buffer, and never past the file's end or kLargestHeader.
class Cursor {
 public:
  explicit Cursor(const File& file) : file_(file) {}

  uint64_t position() const { return position_; }

  template <typename Number>
  Number number() {
    Number value;
    read(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  // The number of items that follow, each of at least `item_bytes`. It is safe to allocate for them.
  size_t count(size_t item_bytes, std::string_view items);
  std::string text();

 private:
  void read(std::span<std::byte> out);

  const File& file_;
  uint64_t position_ = 0;
  std::vector<std::byte> buffer_;
  std::span<const std::byte> unread_;  // the part of buffer_ from position_ on
};

}  // namespace lamina::gguf
