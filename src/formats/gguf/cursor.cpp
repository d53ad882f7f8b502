#include "formats/gguf/cursor.h"

#include <algorithm>

#include "base/error.h"

namespace lamina::gguf {

size_t Cursor::count(size_t item_bytes, std::string_view items) {
  const auto count = number<uint64_t>();
  if (count > kLargestHeader || count * item_bytes > kLargestHeader - position_) {
    fail("an absurd count of {} {} passes the header's limit of {} MiB; the file is damaged", count, items,
         kLargestHeader >> 20);
  }
  if (count * item_bytes > file_.size() - position_) {
    fail("the file is cut off: it ends after {} bytes, too soon for {} {}; download it again", file_.size(), count,
         items);
  }
  return count;
}

void Cursor::refill(size_t least) {
  constexpr uint64_t kUsualBytes = 256 << 10;
  if (least > file_.size() - position_) {
    fail("the file is cut off: it ends after {} bytes, inside its header; download it again", file_.size());
  }
  if (least > kLargestHeader - position_) fail("the header is larger than the limit of {} MiB", kLargestHeader >> 20);
  buffer_.resize(
      std::max<uint64_t>(least, std::min({kUsualBytes, file_.size() - position_, kLargestHeader - position_})));
  file_.read(position_, std::as_writable_bytes(std::span(buffer_)));
  unread_ = buffer_;
}

}  // namespace lamina::gguf
