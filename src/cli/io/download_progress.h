#pragma once

#include <cstdint>

#include "cli/io/status_line.h"

namespace lamina::cli {

// A hub::ProgressCallback that names each file and shows how far it is.
class DownloadProgress {
 public:
  bool operator()(std::string_view file, uint64_t done, uint64_t total);

 private:
  StatusLine status_;
  std::string file_;
  uint64_t resumed_at_ = 0;
  Clock::time_point started_;
};

}  // namespace lamina::cli
