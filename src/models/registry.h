#pragma once

#include <string_view>
#include <vector>

#include "layers/model.h"

namespace lamina {

struct Architecture {
  std::string_view name;      // as files spell it, except that '_' may stand for '-' or '.'
  std::string_view kind;      // its folder
  std::string_view families;  // the comment above its function
  bool is_text_only;          // its function says so
};

std::vector<Architecture> architectures();

using Definition = void (*)(Model&);

// The function of the architecture that a file names. An unknown one is an Error.
Definition definition_of(std::string_view name);

}  // namespace lamina
