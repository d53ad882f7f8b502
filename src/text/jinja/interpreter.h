#pragma once

#include "text/jinja/syntax.h"

namespace lamina::jinja {

// An Error starts with the line.
Text interpret(const Block& program, const Dict& variables, const Limits& limits);

}  // namespace lamina::jinja
