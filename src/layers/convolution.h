#pragma once

#include "layers/scope.h"

// Layers that work across the rows of a whole sequence.
namespace lamina {

// Centred, with zeros past the ends. The weight is taps x inputs x outputs.
Value centered_convolution(const Scope& scope, Value x, std::string_view name, size_t width);
// The same with a kernel for each column, which sees that column alone.
Value centered_depthwise(const Scope& scope, Value x, std::string_view name);

// A layer norm over each group of columns in all rows together.
Value group_norm(const Scope& scope, Value x, std::string_view name);

}  // namespace lamina
