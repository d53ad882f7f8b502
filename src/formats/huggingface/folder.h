#pragma once

#include "formats/checkpoint.h"

namespace lamina::huggingface {

// The GGUF file that converting `folder` would give, without reading its weights yet. `weights_name` picks a
// safetensors file in it other than the usual one; a shard stands for all shards.
Checkpoint open(const std::filesystem::path& folder, const std::string& weights_name = {});

}  // namespace lamina::huggingface
