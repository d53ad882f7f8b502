#pragma once

#include "layers/block.h"
#include "layers/rope.h"

namespace lamina {

// RoPE on the last columns of each head, for keys that are values too: what is read from them has to be turned back.
// So it keeps lengths, whatever the magnitude of its angles.
class TailRope {
 public:
  TailRope(Graph& graph, const op::Angles& angles);

  const Rope& rope() const { return forth_; }
  size_t first_turned(size_t head_size) const;

  Value operator()(Value x) const { return forth_(x, first_turned(x.head_size())); }
  Value back(Value x) const { return back_(x, first_turned(x.head_size())); }
  // As for the token `distance` before this one.
  Value earlier(Value x, size_t distance) const;

 private:
  std::vector<double> frequencies_;
  Rope forth_;
  Rope back_;
};

// DeepSeek V4's attention, from the normalized stream to the block's width.
//
// All heads attend to one row for each token in a window and, unless `stride` is 0, to one for each earlier group of
// `stride` tokens, pooled from the group. Groups of 4 overlap, and an indexer chooses among them.
Value compressed_attention(const Block& block, Value x, size_t stride, const TailRope& rope);

}  // namespace lamina
