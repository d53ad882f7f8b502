#include "formats/relative_path.h"

#include <algorithm>
#include <string>

namespace lamina {

bool stays_inside(std::string_view name) {
  constexpr size_t kLongest = 1024;
  const auto is_odd = [](unsigned char letter) {
    return letter < ' ' || letter == 0x7F || letter == '\\' || letter == ':';
  };
  if (name.size() > kLongest || std::any_of(name.begin(), name.end(), is_odd)) return false;
  const std::string steps = '/' + std::string(name) + '/';
  const auto has = [&](std::string_view step) { return steps.find(step) != std::string::npos; };
  return !has("//") && !has("/./") && !has("/../");
}

}  // namespace lamina
