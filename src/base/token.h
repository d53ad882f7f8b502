#pragma once

#include <cstdint>

namespace lamina {

using Token = int32_t;

}  // namespace lamina
