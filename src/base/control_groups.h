#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lamina {

struct ControlGroup {
  std::filesystem::path folder;
  int version;
};

// The groups whose limits bind this process for a controller such as "cpu": its own and all that enclose it.
std::vector<ControlGroup> control_groups(const std::string& controller, const std::filesystem::path& root = "/");

}  // namespace lamina
