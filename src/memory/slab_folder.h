#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>

#include "backends/backend.h"

namespace lamina {

// Slabs in files, within a size limit. A name always stands for the same content and a file appears whole or not at
// all, so processes share a folder without locks or an index. Files with other names are left alone.
class SlabFolder {
 public:
  using Time = std::filesystem::file_time_type;
  enum class Reading { done, missing, damaged };

  SlabFolder(std::filesystem::path folder, uint64_t limit);

  const std::filesystem::path& path() const { return folder_; }
  uint64_t limit() const { return limit_; }
  // The limit under which files of this total size can all be kept at once.
  static uint64_t limit_for(uint64_t slab_bytes, size_t files);

  bool holds(const std::string& name) const;
  // A damaged file is removed.
  Reading read(const std::string& name, Slab& slab);
  // Writes the file unless it is there. The least recently used go first. A failure is a warning, given once.
  void keep(const std::string& name, const Slab& slab, Time used);

 private:
  std::filesystem::path path_of(const std::string& name) const;
  void make_room(uint64_t bytes);

  std::filesystem::path folder_;
  uint64_t limit_;
  uint64_t allowance_ = 0;         // what may be written before the folder is measured again
  std::set<std::string> ignored_;  // damaged, and not ours to remove
  bool has_warned_ = false;
};

}  // namespace lamina
