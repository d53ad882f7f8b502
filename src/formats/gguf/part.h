#pragma once

#include "formats/checkpoint.h"

namespace lamina::gguf {

// What one file holds, whether or not other parts belong to it.
Checkpoint read_part(const std::filesystem::path& path);

}  // namespace lamina::gguf
