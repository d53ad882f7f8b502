#pragma once

#include "formats/hub/progress.h"
#include "formats/hub/settings.h"

// A model's `name` is owner/name[:tag]. Each function gives a path for open_checkpoint: a folder in the cache, or the
// first part of a GGUF model there.
namespace lamina::hub {

// Brings the cache up to date with the hub. A cached copy serves, with a warning, when the hub cannot be reached.
std::filesystem::path pull(std::string_view name, const ProgressCallback& progress = {},
                           const Settings& settings = Settings::from_environment());

// As pull, but a complete cached copy serves without a word to the hub.
std::filesystem::path find_or_pull(std::string_view name, const ProgressCallback& progress = {},
                                   const Settings& settings = Settings::from_environment());

}  // namespace lamina::hub
