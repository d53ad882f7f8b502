#pragma once

#include "text/jinja/value.h"

namespace lamina::jinja {

// Python's `pattern % values` and `pattern.format(...)`.
Text format_percent(const Text& pattern, const Value& values, Budget& budget);
Text format_braces(const Text& pattern, const Arguments& arguments, Budget& budget);

}  // namespace lamina::jinja
