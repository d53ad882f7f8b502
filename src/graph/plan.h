#pragma once

#include <map>
#include <vector>

#include "formats/storage_type.h"
#include "graph/graph.h"

namespace lamina {

// Page n of a sequence holds positions from n * kPageTokens on.
inline constexpr size_t kPageTokens = 32;

struct CacheTypes {
  StorageType keys = StorageType::f16;
  StorageType values = StorageType::f16;
};

// All layers of one reach. One page holds their keys and values for kPageTokens positions. Layers that look ahead form
// one group, and each takes the place of the one before, whose rows are no longer needed.
struct PageGroup {
  Reach reach;
  size_t layers = 0;
  size_t page_bytes = 0;
};

// Where one layer's rows lie in the pages of its group: for each head, its keys and then its values. Their order
// within those bytes is the back end's choice.
struct RowPlace {
  size_t group;
  size_t offset;
  size_t key_bytes;
  size_t value_bytes;
  bool gathered;  // its entries are read one by one, not a page at a time

  size_t keys_of(size_t head) const { return offset + head * (key_bytes + value_bytes); }
  size_t values_of(size_t head) const { return keys_of(head) + key_bytes; }
};

// What a sequence keeps between steps. It follows from the graph alone.
struct MemoryPlan {
  CacheTypes types;
  std::vector<PageGroup> groups;
  size_t state_bytes = 0;    // all recurrent states of one sequence
  bool looks_ahead = false;  // a sequence runs whole, in one step, and nothing of it is kept
  bool has_source = false;   // see Run::source

  std::map<NodeId, RowPlace> rows;  // by Remember node
  std::map<NodeId, size_t> states;  // by Recur node: its offset in the state, a multiple of 64
};

// A type that a cache cannot have is an Error.
MemoryPlan plan_memory(const Graph& graph, CacheTypes types);

// Where in its page the entry of `position` lies. A page has room for the most entries that its positions can have.
inline size_t slot_of(const op::Remember& layer, size_t position) { return position % kPageTokens / layer.stride; }

// A head's size with the padding that it has in a page.
size_t stored_size(StorageType type, size_t head_size);

}  // namespace lamina
