#pragma once

#include "formats/checkpoint.h"

namespace lamina::gguf {

// A whole file, or all the parts that `path` is one of.
Checkpoint open(const std::filesystem::path& path);

}  // namespace lamina::gguf
