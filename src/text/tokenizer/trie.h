#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/vocabulary.h"

namespace lamina::tokenizer {

// Finds the tokens that a text starts with.
class Trie {
 public:
  struct Entry {
    std::string_view text;
    Token token;
  };

  // Of equal texts the first counts. An empty one is never found.
  explicit Trie(std::vector<Entry> entries);
  // Over the tokens that Vocabulary::find knows.
  explicit Trie(const Vocabulary& vocabulary);

  // Calls visit(token, size) for each, from the shortest to the longest.
  void for_each_prefix(std::string_view text, auto&& visit) const {
    size_t node = 0;
    for (size_t size = 1; size <= text.size(); ++size) {
      const size_t first = nodes_[node].first_child;
      const size_t child = std::string_view(&bytes_[first], nodes_[node + 1].first_child - first).find(text[size - 1]);
      if (child == std::string_view::npos) return;
      node = first + child;
      if (nodes_[node].token != kNoToken) visit(nodes_[node].token, size);
    }
  }

 private:
  // Nodes lie level by level, so a node's children end where the next node's begin.
  struct Node {
    uint32_t first_child;
    Token token;
  };

  std::vector<Node> nodes_;  // with one more at the end
  std::string bytes_;        // the byte that leads to each node
};

}  // namespace lamina::tokenizer
