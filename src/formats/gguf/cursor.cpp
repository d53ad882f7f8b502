#include "formats/gguf/cursor.h"

#include <algorithm>

#include "base/error.h"

namespace lamina::gguf {

size_t Cursor::count(size_t item_bytes, std::string_view items) {
  const auto count = number<uint64_t>();
  if (count > (kLargestHeader - position_) / item_bytes) {
    fail("an absurd count of {} {} passes the header's limit of {} MiB; the file is damaged", count, items,
         kLargestHeader >> 20);
  }
  if (count > (file_.size() - position_) / item_bytes) {
    fail("the file is cut off: it ends after {} bytes, too soon for {} {}; download it again", file_.size(), count,
         items);
  }
  return count;
}

std::string Cursor::text() {
  std::string text(count(1, "bytes of text"), '\0');
  read(std::as_writable_bytes(std::span(text)));
  return text;
}

void Cursor::read(std::span<std::byte> out) {
  constexpr uint64_t kBufferBytes = 256 << 10;
  while (!out.empty()) {
    if (unread_.empty()) {
      if (position_ == file_.size()) {
        fail("the file is cut off: it ends after {} bytes, inside its header; download it again", position_);
      }
      if (position_ == kLargestHeader) fail("the header is larger than the limit of {} MiB", kLargestHeader >> 20);
      buffer_.resize(std::min({kBufferBytes, file_.size() - position_, kLargestHeader - position_}));
      file_.read(position_, buffer_);
      unread_ = buffer_;
    }
    const size_t taken = std::min(out.size(), unread_.size());
    std::copy_n(unread_.data(), taken, out.data());
    out = out.subspan(taken);
    unread_ = unread_.subspan(taken);
    position_ += taken;
  }
}

}  // namespace lamina::gguf
