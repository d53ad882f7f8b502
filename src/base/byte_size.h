#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace lamina {

// "1.50 GiB"
inline std::string byte_size(uint64_t bytes) {
  if (bytes < 1 << 10) return fmt::format("{} bytes", bytes);
  if (bytes < 1 << 20) return fmt::format("{} KiB", bytes >> 10);
  return bytes < 1 << 30 ? fmt::format("{:.1f} MiB", bytes * 0x1p-20) : fmt::format("{:.2f} GiB", bytes * 0x1p-30);
}

}  // namespace lamina
