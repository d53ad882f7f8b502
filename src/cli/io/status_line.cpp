#include "cli/io/status_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "cli/io/console.h"

namespace lamina::cli {

void StatusLine::update(std::string_view text) {
  if (seconds_since(last_shown_) < (redraws_ ? 0.1 : 10)) return;
  last_shown_ = Clock::now();
  if (!redraws_) return note(text);
  // A line that wrapped could not be erased.
  const size_t width = terminal_columns(Standard::errors) - 1;
  std::fputs(fmt::format("\r{:.{}}\x1B[K", without_controls(text), width).c_str(), stderr);
  is_drawn_ = true;
}

void StatusLine::update(double share_done, std::string_view text) {
  constexpr size_t kBarWidth = 20;
  const double share = std::clamp(share_done, 0.0, 1.0);
  const std::string filled(static_cast<size_t>(share * kBarWidth), '=');
  const std::string bar = redraws_ ? fmt::format("[{:{}}] ", filled, kBarWidth) : "";
  update(fmt::format("{}{:3}%  {}", bar, static_cast<int>(share * 100), text));
}

void StatusLine::clear() {
  if (is_drawn_) std::fputs("\r\x1B[K", stderr);
  is_drawn_ = false;
}

}  // namespace lamina::cli
