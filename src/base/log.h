#pragma once

#include <fmt/core.h>

namespace lamina {

void log_warning(std::string_view message);

// One line on standard error.
template <typename... Arguments>
void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  log_warning(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

}  // namespace lamina
