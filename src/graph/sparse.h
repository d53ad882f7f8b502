#pragma once

#include <cstddef>
#include <vector>

// Attention over some of what is remembered. The rows that a Remember node keeps are its entries, numbered from 0.
namespace lamina::op {

// (queries, a Remember node of one head that keeps all[, weights]) -> lists of the entries worth attending to.
//
// With a weight for each query head there is one list, and score = sum of weight * relu(query . key). Without, each
// head has a list, and score = query . key. A list takes the `kept` best blocks of entries, and a block scores as its
// best entry. Of equal scores the earlier is the better, and a NaN counts as minus infinity.
//
// A list has kept * block columns: its entries' numbers in rising order, and then kNone.
struct Shortlist {
  static constexpr float kNone = -1;
  static constexpr size_t kMostEntries = size_t{1} << 24;  // and so a number is exact as a float
  static constexpr size_t kLargestBlock = 256;

  size_t kept;
  size_t block = 1;   // divides kLargestBlock
  size_t recent = 0;  // the last so many blocks score infinity
};

// (queries, Remember nodes of one shape, each of which a Shortlist may follow) -> as Attend, with one softmax over the
// entries of all those nodes: the ones on its key head's list if there is a list, and else all in reach.
// Each token must see an entry, or have a sink.
struct AttendSparsely {
  float scale;
  std::vector<float> sinks;
};

}  // namespace lamina::op
