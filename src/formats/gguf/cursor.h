#pragma once

#include <cstring>
#include <string>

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
    const std::string_view bytes = take(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  // The number of items that follow, each of at least `item_bytes`. It is safe to allocate for them.
  size_t count(size_t item_bytes, std::string_view items);
  std::string text() { return std::string(take(count(1, "bytes of text"))); }

 private:
  // The next bytes, good until the next call.
  std::string_view take(size_t size) {
    if (unread_.size() < size) refill(size);
    const std::string_view taken = unread_.substr(0, size);
    unread_.remove_prefix(size);
    position_ += size;
    return taken;
  }
  void refill(size_t least);

  const File& file_;
  uint64_t position_ = 0;
  std::string buffer_;
  std::string_view unread_;  // the part of buffer_ from position_ on
};

}  // namespace lamina::gguf
