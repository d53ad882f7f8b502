#include "base/free_memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <string>

#include "base/control_groups.h"

namespace lamina {
namespace {

// The number after `label` at the start of a line. Nothing for a missing file, or for "max".
std::optional<size_t> number_in(const std::filesystem::path& path, const std::string& label = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    size_t number = 0;
    if (line.starts_with(label) && std::istringstream(line.substr(label.size())) >> number) return number;
  }
  return std::nullopt;
}

size_t room_in(const ControlGroup& group) {
  const bool is_old = group.version == 1;
  const std::optional<size_t> limit = number_in(group.folder / (is_old ? "memory.limit_in_bytes" : "memory.max"));
  if (!limit) return std::numeric_limits<size_t>::max();
  size_t used = number_in(group.folder / (is_old ? "memory.usage_in_bytes" : "memory.current")).value_or(0);
  for (const std::string kind : {"active_file ", "inactive_file "}) {
    used -= std::min(used, number_in(group.folder / "memory.stat", (is_old ? "total_" : "") + kind).value_or(0));
  }
  return *limit - std::min(*limit, used);
}

}  // namespace

size_t free_memory(const std::filesystem::path& root) {
  const std::optional<size_t> kibibytes = number_in(root / "proc/meminfo", "MemAvailable:");
  size_t room = kibibytes ? *kibibytes << 10 : static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const ControlGroup& group : control_groups("memory", root)) room = std::min(room, room_in(group));
  return room;
}

}  // namespace lamina
