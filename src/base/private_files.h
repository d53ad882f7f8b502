#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

// Files that only their owner can read, and whose loss costs only time. Every failure is an Error that names the path.
namespace lamina {

// A folder that is already there keeps its permissions.
void make_private_folder(const std::filesystem::path& folder);

// Writes to `path` plus a suffix, then renames. Unlike write_atomically it does not wait for the disk, so after a
// power cut the file may be damaged.
void write_private_file(const std::filesystem::path& path, std::span<const std::byte> content);

}  // namespace lamina
