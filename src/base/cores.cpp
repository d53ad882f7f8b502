#include "base/cores.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "base/arithmetic.h"

namespace lamina {
namespace {

// Threads of one core share its vector units, so a second one adds little and waits a lot.
size_t physical_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return std::thread::hardware_concurrency();
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    std::string siblings = std::to_string(cpu);
    std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >> siblings;
    cores.insert(siblings);
  }
  return cores.size();
}

// The tightest quota of this process's cgroup and its parents. One that has none says "max", which reads as 0.
size_t quota_cores() {
  std::ifstream memberships("/proc/self/cgroup");
  std::filesystem::path group = "/";
  for (std::string line; std::getline(memberships, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  size_t cores = SIZE_MAX;
  for (;; group = group.parent_path()) {
    size_t quota = 0;
    size_t period = 0;
    std::ifstream("/sys/fs/cgroup" / group.relative_path() / "cpu.max") >> quota >> period;
    if (quota != 0 && period != 0) cores = std::min(cores, divide_up(quota, period));
    if (!group.has_relative_path()) return cores;
  }
}

}  // namespace

size_t usable_cores() { return std::max<size_t>(1, std::min(physical_cores(), quota_cores())); }

}  // namespace lamina
