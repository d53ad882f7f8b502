#pragma once

#include "formats/tensor.h"

// Lazy views of a tensor. Each checks the shape that it needs.
namespace lamina::huggingface {

using Transform = std::function<Tensor(Tensor)>;

// Hugging Face rotates a head's row i together with its row i + size / 2, and GGUF's Llama rotates neighbours. This
// reorders the rows of a Q or K projection, or the values of its bias, from the first rule to the second.
Transform pair_for_rope(size_t heads, size_t head_size);

// Leaves out a matrix's first rows.
Transform drop_rows(size_t count);

// Swaps a matrix's rows and columns; a bias stays as it is. The source is held in memory from the first read until as
// many rows have been read as there are.
Tensor transpose(Tensor source);

}  // namespace lamina::huggingface
