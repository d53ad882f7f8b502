#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lamina {

// False also for a link that leads nowhere. A path that may not be looked at counts as present, so that opening it
// gives the true reason.
bool is_present(const std::filesystem::path& path);

// The names directly in a folder, sorted. A failure is an Error that names the folder.
std::vector<std::string> names_in(const std::filesystem::path& folder);

}  // namespace lamina
