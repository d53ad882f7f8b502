#include "memory/prefix_tree.h"

#include <algorithm>
#include <utility>

#include "memory/footprint.h"

namespace lamina {
namespace {

size_t common_length(std::span<const Token> a, std::span<const Token> b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

struct Match {
  size_t known = 0;
  size_t last_snapshot = 0;
};

Match match(const PrefixNode& root, std::span<const Token> tokens) {
  Match found;
  for (const PrefixNode* node = &root; found.known == node->end;) {
    if (node->snapshot) found.last_snapshot = node->end;
    const auto child = node->end < tokens.size() ? node->children.find(tokens[node->end]) : node->children.end();
    if (child == node->children.end()) break;
    node = child->second.get();
    found.known += common_length(node->tokens, tokens.subspan(found.known));
  }
  return found;
}

}  // namespace

PrefixTree::PrefixTree(const MemoryPlan& plan) : plan_(plan), needs_snapshots_(needs_snapshots(plan)) {}

PrefixTree::~PrefixTree() {
  while (evict()) {  // leaf by leaf, as nested destructors would overflow the stack
  }
}

size_t PrefixTree::enter(Sequence& sequence, size_t limit) {
  auto& [salt, root] = *roots_.try_emplace(sequence.salt).first;
  root.salt = &salt;
  ++root.users;
  sequence.node = &root;

  const Match found = match(root, std::span(sequence.tokens).first(limit));
  sequence.position = needs_snapshots_ ? found.last_snapshot : found.known;
  record(sequence, sequence.position);

  PrefixNode& node = *sequence.node;
  if (!node.ends_page()) lend_pages(node, sequence);
  if (node.snapshot) {
    sequence.state = node.snapshot->state;
    for (size_t group = 0; group < plan_.groups.size(); ++group) {
      size_t number = first_page(plan_.groups[group], node.end);
      for (const SharedSlab& page : node.snapshot->pages[group]) sequence.pages[group].set(number++, page);
    }
  }
  touch(node);
  return found.known;
}

void PrefixTree::record(Sequence& sequence, size_t end) {
  while (sequence.node->end < end) {
    PrefixNode& parent = *sequence.node;
    const size_t stop = std::min(end, round_down(parent.end, kPageTokens) + kPageTokens);
    PrefixNode* node = follow(parent, std::span(sequence.tokens).subspan(parent.end, stop - parent.end));
    if (node == nullptr) node = &add_leaf(parent, sequence, stop);
    if (node->ends_page()) lend_pages(*node, sequence);
    if (node->ends_page() && node->users > 0) ++shared_pages_;
    ++node->users;
    sequence.node = node;
    if (node->children.empty()) requeue(*node);
  }
}

void PrefixTree::take_snapshot(const Sequence& sequence) {
  PrefixNode& node = *sequence.node;
  if (needs_snapshots_ && !node.snapshot) {
    Snapshot snapshot{.pages = std::vector<std::vector<SharedSlab>>(plan_.groups.size()), .state = sequence.state};
    for (size_t group = 0; group < plan_.groups.size(); ++group) {
      if (keeps_all(plan_.groups[group])) continue;
      for (size_t number = first_page(plan_.groups[group], node.end); number < page_count(node.end); ++number) {
        snapshot.pages[group].push_back(sequence.pages[group][number]);
      }
    }
    node.snapshot = std::move(snapshot);
  }
  touch(node);
}

void PrefixTree::leave(Sequence& sequence) {
  for (PrefixNode* node = sequence.node; node != nullptr; node = node->parent) {
    --node->users;
    if (node->parent != nullptr && node->ends_page() && node->users > 0) --shared_pages_;
  }
  touch(*std::exchange(sequence.node, nullptr));
}

// The child that starts like `tokens`, split so that it holds only what they have in common.
PrefixNode* PrefixTree::follow(PrefixNode& parent, std::span<const Token> tokens) {
  const auto found = parent.children.find(tokens.front());
  if (found == parent.children.end()) return nullptr;
  std::unique_ptr<PrefixNode>& child = found->second;
  const size_t common = common_length(child->tokens, tokens);
  if (common == child->tokens.size()) return child.get();

  // The old node stays the lower part, since sequences and the queue point to it.
  auto upper = std::make_unique<PrefixNode>(PrefixNode{.parent = &parent,
                                                       .tokens = {tokens.begin(), tokens.begin() + common},
                                                       .end = parent.end + common,
                                                       .users = child->users});
  std::unique_ptr<PrefixNode>& lower = upper->children[child->tokens[common]];
  child->tokens.erase(child->tokens.begin(), child->tokens.begin() + common);
  child->parent = upper.get();
  lower = std::exchange(child, std::move(upper));
  return child.get();
}

PrefixNode& PrefixTree::add_leaf(PrefixNode& parent, const Sequence& sequence, size_t end) {
  auto leaf = std::make_unique<PrefixNode>(PrefixNode{
      .parent = &parent, .tokens = {sequence.tokens.begin() + parent.end, sequence.tokens.begin() + end}, .end = end});
  for (size_t group = 0; group < plan_.groups.size(); ++group) {
    leaf->pages.push_back(keeps_all(plan_.groups[group]) ? sequence.pages[group][parent.end / kPageTokens] : nullptr);
  }
  PrefixNode& added = *(parent.children[sequence.tokens[parent.end]] = std::move(leaf));
  if (!parent.ends_page()) parent.pages.clear();
  return added;
}

void PrefixTree::remove_leaf(PrefixNode& leaf) {
  PrefixNode& parent = *leaf.parent;
  queue_.erase(*leaf.queued);
  if (!parent.ends_page() && parent.children.size() == 1) parent.pages = std::move(leaf.pages);
  parent.last_use = std::max(parent.last_use, leaf.last_use);
  parent.children.erase(Token{leaf.tokens.front()});
  requeue(parent);
}

void PrefixTree::lend_pages(const PrefixNode& node, Sequence& sequence) const {
  const PrefixNode* holder = &node;
  while (!holder->ends_page() && !holder->children.empty()) holder = holder->children.begin()->second.get();
  for (size_t group = 0; group < plan_.groups.size(); ++group) {
    if (holder->pages[group]) sequence.pages[group].set(page_count(node.end) - 1, holder->pages[group]);
  }
}

// Eviction is GreedyDual-Size (Cao and Irani, 1997). An entry stands at the clock of its last use plus the work that it
// saves per byte, and the clock moves up to each evicted entry: a valuable one outlasts others, but not for ever.
Standing PrefixTree::standing(const PrefixNode& node) const {
  if (!needs_snapshots_) return {node.last_use.worth + 1, node.last_use.tick};  // all pages are alike
  if (!node.snapshot) return {};                                                // nothing resumes past the last one

  const PrefixNode* previous = node.parent;
  while (previous->parent != nullptr && !previous->snapshot) previous = previous->parent;
  size_t bytes = snapshot_bytes(plan_, previous->end, node.end);
  if (node.is_unused_leaf()) bytes += (page_count(node.end) - page_count(previous->end)) * lasting_page_bytes(plan_);
  const auto saved = static_cast<double>(node.end - previous->end);
  return {node.last_use.worth + saved / static_cast<double>(std::max(bytes, kSlabGranule)), node.last_use.tick};
}

void PrefixTree::touch(PrefixNode& node) {
  ++now_.tick;
  node.last_use = now_;
  requeue(node);
}

void PrefixTree::requeue(PrefixNode& node) {
  if (node.queued) queue_.erase(*node.queued);
  node.queued.reset();
  if (node.parent == nullptr) {
    if (node.is_unused_leaf()) roots_.erase(roots_.find(*node.salt));
  } else if (node.snapshot || node.is_unused_leaf()) {
    node.queued = queue_.emplace(standing(node), &node);
  }
}

bool PrefixTree::evict() {
  if (queue_.empty()) return false;
  // A snapshot has come to save more if the one before it has gone since it was queued.
  while (standing(*queue_.begin()->second) > queue_.begin()->first) requeue(*queue_.begin()->second);

  now_.worth = std::max(now_.worth, queue_.begin()->first.worth);
  PrefixNode& node = *queue_.begin()->second;
  if (node.snapshot) {
    node.snapshot.reset();
    requeue(node);
  } else {
    remove_leaf(node);
  }
  return true;
}

std::vector<const PrefixNode*> PrefixTree::nodes() const {
  std::vector<const PrefixNode*> all;
  all.reserve(roots_.size());
  for (const auto& [salt, root] : roots_) all.push_back(&root);
  for (size_t next = 0; next < all.size(); ++next) {
    for (const auto& [token, child] : all[next]->children) all.push_back(child.get());
  }
  return all;
}

}  // namespace lamina
