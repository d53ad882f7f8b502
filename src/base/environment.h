#pragma once

#include <optional>
#include <string>

namespace lamina {

// Nothing for a variable that is unset or empty.
std::optional<std::string> environment(const char* name);

}  // namespace lamina
