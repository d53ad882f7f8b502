#pragma once

#include "cli/flags/flags.h"

namespace lamina::cli {

std::string describe_flags(const Flags& flags);

}  // namespace lamina::cli
