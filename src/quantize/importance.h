#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/checkpoint.h"

namespace lamina {

// By a weight's name: for each column, the squares of the inputs that it met, in any unit. A stack of matrices has
// such a row for each, or one for all. An error in a column shows in the result in proportion to this.
using Importance = std::map<std::string, std::vector<float>, std::less<>>;

// What llama-imatrix writes, as GGUF or in its older format. One that was made for another model is an Error.
Importance read_importance(const std::filesystem::path& path, const Checkpoint& model);

// The weights for rounding one matrix of `tensor`. Empty if nothing is known, as of an expert that no token chose.
std::vector<float> column_weights(const Importance& importance, const Tensor& tensor, size_t matrix);

}  // namespace lamina
