#include "cli/io/download_progress.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/byte_size.h"
#include "cli/io/console.h"

namespace lamina::cli {

bool DownloadProgress::operator()(std::string_view file, uint64_t done, uint64_t total) {
  if (file.empty()) return true;
  if (file != file_) {
    file_ = file;
    resumed_at_ = done;
    started_ = Clock::now();
    status_.clear();
    note(fmt::format("downloading {} ({})", file, byte_size(total)));
  }
  if (done >= total) {
    status_.clear();
    return true;
  }
  resumed_at_ = std::min(resumed_at_, done);
  const double speed = static_cast<double>(done - resumed_at_) / std::max(seconds_since(started_), 0.1);
  status_.update(
      static_cast<double>(done) / static_cast<double>(total),
      fmt::format("{} of {}, {}/s", byte_size(done), byte_size(total), byte_size(static_cast<uint64_t>(speed))));
  return true;
}

}  // namespace lamina::cli
