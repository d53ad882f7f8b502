#pragma once

#include "text/jinja/syntax.h"

namespace lamina::jinja {

// An Error starts with the line.
Block parse(std::string_view source, const Limits& limits);

}  // namespace lamina::jinja
