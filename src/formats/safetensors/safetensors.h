#pragma once

#include <set>

#include "formats/checkpoint.h"

// Tensors keep the names that they have in the file; their shapes come in GGUF's order.
namespace lamina::safetensors {

inline constexpr std::string_view kWholeName = "model.safetensors";
inline constexpr std::string_view kIndexName = "model.safetensors.index.json";

Checkpoint open(const std::filesystem::path& path);
Checkpoint open_shards(const std::filesystem::path& index);

// The files that an index names, all inside its folder.
std::set<std::string> shard_names(const std::filesystem::path& index);

}  // namespace lamina::safetensors
