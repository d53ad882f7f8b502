#pragma once

#include "engine/load.h"

namespace lamina::cli {

// Fails if writing `output` would destroy a file of the model or its adapters, or one of the other `inputs`.
void require_safe_output(const std::filesystem::path& output, const ModelOptions& model,
                         std::vector<std::filesystem::path> inputs = {});

}  // namespace lamina::cli
