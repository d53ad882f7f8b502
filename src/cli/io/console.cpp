#include "cli/io/console.h"

#include <fmt/core.h>

#include <cstdio>

#include "base/streams.h"

namespace lamina::cli {

std::string without_controls(std::string_view text, std::string_view allowed) {
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool starts_c1 = byte == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;  // U+0080 to U+009F
    if (starts_c1) {
      shown += "\uFFFD";
      ++i;
    } else if ((byte < 0x20 || byte == 0x7F) && allowed.find(text[i]) == std::string_view::npos) {
      shown += {'\xE2', '\x90', static_cast<char>(byte == 0x7F ? 0xA1 : 0x80 + byte)};  // from U+2400 on
    } else {
      shown += text[i];
    }
  }
  return shown;
}

void print(std::string_view text) {
  static const bool is_seen = is_terminal(Standard::output);
  Writer(Standard::output).write(is_seen ? without_controls(text, "\n\t") : text);
}

// If standard error fails there is nowhere to say so, and the work is still worth doing.
void note(std::string_view line) { std::fputs((without_controls(line) + '\n').c_str(), stderr); }

void report_error(std::string_view message) { note(fmt::format("lamina: error: {}", message)); }

}  // namespace lamina::cli
