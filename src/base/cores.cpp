#include "base/cores.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "base/arithmetic.h"
#include "base/control_groups.h"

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

// A group without a quota says "max", which reads as 0, or -1.
size_t quota_cores() {
  size_t cores = SIZE_MAX;
  for (const auto& [folder, version] : control_groups("cpu")) {
    int64_t quota = 0;
    int64_t period = 0;
    if (version == 2) {
      std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cores = std::min(cores, divide_up(quota, period));
  }
  return cores;
}

}  // namespace

size_t usable_cores() { return std::max<size_t>(1, std::min(physical_cores(), quota_cores())); }

}  // namespace lamina
