#pragma once

#include <cstddef>

#include "graph/recur.h"

namespace lamina::cpu {

struct ScanRows {
  float* first = nullptr;
  size_t stride = 0;

  [[gnu::always_inline]] float* operator[](size_t token) const { return first + token * stride; }
};

// Some columns of a scan's result, for consecutive tokens of one sequence. Each column has a lane and a part of the
// state to itself, so no sum crosses lanes. Inputs are in the op's order, and start where these columns need them.
struct ScanPiece {
  static constexpr size_t kMostInputs = scan::Associative::kEraser + 1;

  ScanRows inputs[kMostInputs];
  ScanRows out;
  size_t position = 0;  // of the first token
  size_t tokens = 0;
  size_t columns = 0;
  float* state = nullptr;
};

struct ScanKernels {
  // The state is [tap][column], padded to whole vectors.
  void (*convolve)(const scan::Convolution& scan, const ScanPiece& piece);
  // The state is [vector][size][lane].
  void (*select)(const scan::Selective& scan, const ScanPiece& piece);
  // The columns lie within one head. The state is [vector][key][lane].
  void (*associate)(const scan::Associative& scan, const ScanPiece& piece);
  // The state is [vector][part][largest, total, sum][lane].
  void (*pool)(const scan::Pool& scan, const ScanPiece& piece);
};

}  // namespace lamina::cpu
