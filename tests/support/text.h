#pragma once

#include <string>
#include <string_view>

namespace lamina {

inline std::string repeated(std::string_view text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i) result += text;
  return result;
}

}  // namespace lamina
