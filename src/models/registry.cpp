#include "models/registry.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace lamina {

// The build lists every `void name(Model& m)` in this folder.
namespace models {
#define LAMINA_ARCHITECTURE(name, ...) void name(Model& m);
#include "architectures.inc"
#undef LAMINA_ARCHITECTURE
}  // namespace models

namespace {

struct Registration : Architecture {
  Definition define;
};

constexpr std::array kRegistry{
#define LAMINA_ARCHITECTURE(name, ...) Registration{{#name, __VA_ARGS__}, models::name},
#include "architectures.inc"
#undef LAMINA_ARCHITECTURE
};

}  // namespace

// Files spell some names with '-' or '.', where a function's name has '_'.
Definition definition_of(std::string_view name) {
  const auto same = [](char spelled, char own) {
    return spelled == own || (own == '_' && (spelled == '-' || spelled == '.'));
  };
  for (const Registration& entry : kRegistry) {
    if (std::ranges::equal(name, entry.name, same)) return entry.define;
  }
  fail("the architecture {} is not supported; `lamina models` lists those that are", quote(name));
}

std::vector<Architecture> architectures() { return {kRegistry.begin(), kRegistry.end()}; }

}  // namespace lamina
