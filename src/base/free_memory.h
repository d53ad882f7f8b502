#pragma once

#include <cstddef>
#include <filesystem>

namespace lamina {

// The bytes that this process could still use without swapping or passing the limit of a control group. Files that
// the system merely caches count as free. `root` is where /proc and /sys are found.
size_t free_memory(const std::filesystem::path& root = "/");

}  // namespace lamina
