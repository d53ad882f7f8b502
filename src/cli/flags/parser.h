#pragma once

#include "cli/flags/flags.h"

namespace lamina::cli {

enum class Request { run, help };

// Runs the actions of the flags in `arguments`, unless they ask for help. Every refusal is a UsageError.
Request parse_arguments(const Flags& flags, std::span<const std::string> arguments);

}  // namespace lamina::cli
