#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lamina::grammar {

// A pattern for the usual spellings of a string format; all that it matches is valid. Other formats are annotations.
std::optional<std::string> format_pattern(std::string_view format);

}  // namespace lamina::grammar
