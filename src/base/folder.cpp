#include "base/folder.h"

#include <algorithm>

#include "base/error.h"

namespace lamina {

bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::status(path, ignored).type() != std::filesystem::file_type::not_found;
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) names.push_back(entry.path().filename());
  } catch (const std::filesystem::filesystem_error& error) {
    fail("{}: cannot list it: {}", folder.string(), error.code().message());
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace lamina
