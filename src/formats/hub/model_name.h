#pragma once

#include <string>
#include <string_view>

namespace lamina::hub {

struct ModelName {
  // Fails unless the repository's name is one that the hub allows, and so is safe in a path and a URL.
  static ModelName parse(std::string_view text);

  std::string repository;  // owner/name
  std::string tag;         // may be empty
};

}  // namespace lamina::hub
