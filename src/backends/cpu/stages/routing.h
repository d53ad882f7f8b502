#pragma once

#include <span>

#include "backends/cpu/kernels/kernels.h"

// One row of the ops that choose experts. `out` is padded to whole vectors, and overlaps no input.
namespace lamina::cpu {

void softmax_row(const RowKernels& kernels, std::span<const float> x, float* out);
void balance_row(const op::Balance& balance, const float* matrix, float* out);
void choose_row(std::span<const float> scores, std::span<float> ids);
void keep_groups_row(const op::KeepGroups& keep, std::span<const float> scores, float* out);

}  // namespace lamina::cpu
