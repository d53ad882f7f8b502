#include "base/free_memory.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <string>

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

struct Controller {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* statistics_prefix;
};
constexpr Controller kVersion1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"};
constexpr Controller kVersion2{"sys/fs/cgroup", "memory.max", "memory.current", ""};

// The limits of all enclosing groups apply too.
size_t room_in_group(const std::filesystem::path& root, const Controller& controller, std::filesystem::path group) {
  size_t room = std::numeric_limits<size_t>::max();
  for (group = group.relative_path();; group = group.parent_path()) {
    const std::filesystem::path folder = root / controller.mount / group;
    if (const std::optional<size_t> limit = number_in(folder / controller.limit)) {
      size_t used = number_in(folder / controller.usage).value_or(0);
      for (const std::string kind : {"active_file ", "inactive_file "}) {
        used -= std::min(used, number_in(folder / "memory.stat", controller.statistics_prefix + kind).value_or(0));
      }
      room = std::min(room, *limit - std::min(*limit, used));
    }
    if (group.empty()) return room;
  }
}

}  // namespace

size_t free_memory(const std::filesystem::path& root) {
  const std::optional<size_t> kibibytes = number_in(root / "proc/meminfo", "MemAvailable:");
  size_t room = kibibytes ? *kibibytes << 10 : static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));

  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, group);) {
    if (controllers.empty()) room = std::min(room, room_in_group(root, kVersion2, group));
    if (controllers.find("memory") != std::string::npos) room = std::min(room, room_in_group(root, kVersion1, group));
  }
  return room;
}

}  // namespace lamina
