#pragma once

#include <map>
#include <optional>

#include "memory/sequence.h"

namespace lamina {

// What a sequence needs to resume at a position, besides the pages of the groups that keep all. It shares the
// sequence's slabs, so taking one allocates nothing: the sequence makes a copy when it next writes.
struct Snapshot {
  std::vector<std::vector<SharedSlab>> pages;  // by group, from the first in reach on
  SharedSlab state;
};

// When something was last used, or how soon it is evicted: the least goes first.
struct Standing {
  double worth = 0;   // in tokens saved per byte, on top of the clock
  uint64_t tick = 0;  // breaks ties by age

  auto operator<=>(const Standing&) const = default;
};
using EvictionQueue = std::multimap<Standing, PrefixNode*>;

// Consecutive tokens within one page. A root has none.
struct PrefixNode {
  PrefixNode* parent = nullptr;
  std::map<Token, std::unique_ptr<PrefixNode>> children;  // by their first token
  std::vector<Token> tokens;
  size_t end = 0;              // the position after them
  const Salt* salt = nullptr;  // of a root

  // By group, for those that keep all: the page, filled at least up to `end`. Only a node that ends its page and a
  // leaf have them. Others use a descendant's, so that a path never holds a page twice.
  std::vector<SharedSlab> pages;
  std::optional<Snapshot> snapshot;  // at `end`

  size_t users = 0;  // open sequences whose path includes it
  Standing last_use;
  std::optional<EvictionQueue::iterator> queued;  // if it has a snapshot or is an unused leaf

  bool ends_page() const { return end % kPageTokens == 0; }
  bool is_unused_leaf() const { return children.empty() && users == 0; }
};

// All that has been computed and is still in memory: a radix tree of tokens for each salt.
class PrefixTree {
 public:
  explicit PrefixTree(const MemoryPlan& plan);
  ~PrefixTree();

  // Gives an empty sequence the furthest position up to `limit` that it can resume from. Returns how many of its
  // tokens the tree knows, which may be more.
  size_t enter(Sequence& sequence, size_t limit);
  // Adds the sequence's tokens before `end`. Where the tree has a full page already, the sequence takes that one.
  void record(Sequence& sequence, size_t end);
  // At the end of what is recorded.
  void take_snapshot(const Sequence& sequence);
  void leave(Sequence& sequence);

  // Drops the snapshot or the leaf that is worth least. False if open sequences use all that is left.
  bool evict();

  // How many times an open sequence uses a full page that another uses too.
  size_t shared_pages() const { return shared_pages_; }

  std::vector<const PrefixNode*> nodes() const;
  size_t queue_size() const { return queue_.size(); }

 private:
  PrefixNode* follow(PrefixNode& parent, std::span<const Token> tokens);
  PrefixNode& add_leaf(PrefixNode& parent, const Sequence& sequence, size_t end);
  void remove_leaf(PrefixNode& leaf);
  void lend_pages(const PrefixNode& node, Sequence& sequence) const;
  void touch(PrefixNode& node);
  void requeue(PrefixNode& node);
  Standing standing(const PrefixNode& node) const;

  const MemoryPlan& plan_;
  const bool needs_snapshots_;
  std::map<Salt, PrefixNode> roots_;
  EvictionQueue queue_;
  Standing now_;
  size_t shared_pages_ = 0;
};

}  // namespace lamina
