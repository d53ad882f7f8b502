#include "base/error.h"

#include <fmt/format.h>

#include <algorithm>

namespace lamina {
namespace {

// The length of the UTF-8 sequence that `text` starts with, or 0 if it starts with none.
size_t sequence_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  if (byte(1) < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;  // overlong
  if (byte(1) > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;  // a surrogate, or past U+10FFFF
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (size_t i = 2; i < length; ++i) {
    if (byte(i) >> 6 != 2) return 0;
  }
  return length;
}

}  // namespace

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 120;
  std::string quoted = "\"";
  size_t done = 0;
  while (done < std::min(text.size(), kLongest)) {
    // fmt 9 aborts on some text that is not UTF-8, so it sees only whole characters.
    if (const size_t length = sequence_length(text.substr(done)); length > 0) {
      const std::string escaped = fmt::format("{:?}", text.substr(done, length));
      quoted.append(escaped, 1, escaped.size() - 2);
      done += length;
    } else {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[done++]));
    }
  }
  return quoted + (done < text.size() ? "\"..." : "\"");
}

}  // namespace lamina
