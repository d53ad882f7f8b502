#pragma once

#include <cstddef>

namespace lamina::jinja {

// A template comes with a model, so it is a stranger's program. Past any of these, it ends with an Error.
struct Limits {
  size_t source = size_t{1} << 20;   // bytes of the template
  size_t nesting = 128;              // levels of blocks and expressions in the source, and of lists and dicts
  size_t recursion = 1000;           // blocks and expressions under way at once, through all macro calls
  size_t steps = 100'000'000;        // statements, expressions, items visited and short runs of bytes read
  size_t output = size_t{64} << 20;  // bytes of the result, and of any string on the way
  size_t memory = size_t{1} << 30;   // bytes of all strings, lists and dicts made, even if they are freed again
};

}  // namespace lamina::jinja
