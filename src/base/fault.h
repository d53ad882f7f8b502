#pragma once

#include <exception>
#include <string>

namespace lamina {

// What a user is told of an exception that neither they nor the system caused.
inline std::string describe_own_fault(const std::exception& error) {
  return std::string("a fault in Lamina itself, please report it: ") + error.what();
}

}  // namespace lamina
