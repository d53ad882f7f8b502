#pragma once

#include "layers/scope.h"

namespace lamina {

// T5's learned biases by relative position, as op::Attend takes them. Near keys have a bucket each, and further ones
// share buckets that widen up to a distance of 128. With `both_ways`, half of the buckets are for later keys.
std::vector<float> bucket_biases(const Scope& block, std::string_view name, bool both_ways);

}  // namespace lamina
