#pragma once

#include <string_view>

namespace lamina {

// Whether a stranger's name for a file, put after a folder, leads to a place below that folder on every system.
bool stays_inside(std::string_view name);

}  // namespace lamina
