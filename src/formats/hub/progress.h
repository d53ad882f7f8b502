#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/error.h"

namespace lamina::hub {

// Told how many bytes of a file are there, several times a second while they arrive and at least once a second while
// they do not. `file` is empty until the hub has listed the files. Returning false cancels.
using ProgressCallback = std::function<bool(std::string_view file, uint64_t done, uint64_t total)>;

class Cancelled : public Error {
 public:
  Cancelled() : Error("the download was cancelled; it will resume where it stopped") {}
};

}  // namespace lamina::hub
