#include "text/tokenizer/trie.h"

#include <algorithm>
#include <queue>
#include <span>

namespace lamina::tokenizer {
namespace {

std::vector<Trie::Entry> ordinary_entries(const Vocabulary& vocabulary) {
  std::vector<Trie::Entry> entries;
  for (Token token = 0; vocabulary.contains(token); ++token) {
    if (vocabulary.find(vocabulary.piece(token)) == token) entries.push_back({vocabulary.piece(token), token});
  }
  return entries;
}

}  // namespace

Trie::Trie(std::vector<Entry> entries) : bytes_(1, '\0') {
  std::stable_sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.text < b.text; });
  struct Branch {
    std::span<const Entry> entries;  // they share their first `depth` bytes
    size_t depth;
  };
  std::queue<Branch> branches;
  for (branches.push({entries, 0}); !branches.empty(); branches.pop()) {
    const auto [group, depth] = branches.front();
    auto child = std::find_if(group.begin(), group.end(), [at = depth](const Entry& e) { return e.text.size() > at; });
    nodes_.push_back({static_cast<uint32_t>(bytes_.size()), child == group.begin() ? kNoToken : group[0].token});
    while (child != group.end()) {
      const char byte = child->text[depth];
      const auto end = std::find_if(child, group.end(), [&, at = depth](const Entry& e) { return e.text[at] != byte; });
      bytes_ += byte;
      branches.push({{child, end}, depth + 1});
      child = end;
    }
  }
  nodes_.push_back({static_cast<uint32_t>(bytes_.size()), kNoToken});
}

Trie::Trie(const Vocabulary& vocabulary) : Trie(ordinary_entries(vocabulary)) {}

}  // namespace lamina::tokenizer
