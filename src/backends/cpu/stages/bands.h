#pragma once

#include <algorithm>

#include "backends/cpu/kernels/kernels.h"

// The query heads that share a key head are taken in bands, so that even one row gives several threads work.
namespace lamina::cpu {

// The most heads, up to `limit`, that divide them evenly.
inline size_t band_heads(size_t sharing_heads, size_t limit) {
  size_t heads = std::min(sharing_heads, limit);
  while (sharing_heads % heads != 0) --heads;
  return heads;
}

// For each of some queries, a softmax and its weighted sum of values.
struct Partial {
  float* sums;
  Softmax* softmaxes;
};

}  // namespace lamina::cpu
