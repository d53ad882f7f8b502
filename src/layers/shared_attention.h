#pragma once

#include "layers/attention.h"
#include "layers/block.h"
#include "layers/rope.h"

namespace lamina {

// The attention of one kind of block, sliding or global, where the last blocks keep no rows and read those of the last
// one that did. Queries, keys and values are all normalized, and the scores are not scaled.
class SharedAttention {
 public:
  SharedAttention(const Rope& rope, size_t head_size) : rope_(rope), head_size_(head_size) {}

  // Without attn_v, the values come from the keys' product.
  void keep(const Block& block, Value x, Reach reach);
  // To the rows that were kept last. The result has yet to pass attn_output.
  Value attend(const Block& block, Value x) const;

 private:
  Value project(const Block& block, Value x, std::string_view name, size_t heads) const;

  Rope rope_;
  size_t head_size_;
  std::optional<Remembered> memory_;
};

}  // namespace lamina
