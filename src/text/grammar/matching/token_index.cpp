#include "text/grammar/matching/token_index.h"

#include <algorithm>

#include "base/error.h"

namespace lamina::grammar {
namespace {

// The number of characters that the bytes begin, or 0 unless they are a plain token.
size_t plain_length(std::string_view bytes) {
  size_t length = 0;
  uint8_t state = 0;
  for (const uint8_t byte : bytes) {
    length += state == 0 ? 1 : 0;
    const PlainEdge* edge = std::find_if(std::begin(kPlainEdges), std::end(kPlainEdges), [&](const PlainEdge& e) {
      return e.from == state && e.first <= byte && byte <= e.last;
    });
    if (edge == std::end(kPlainEdges) || length > kLongestPlain) return 0;
    state = edge->to;
  }
  return length;
}

// Takes tokens in the order of their bytes.
class TrieWriter {
 public:
  explicit TrieWriter(std::vector<TrieNode>& nodes) : nodes_(nodes) {}

  void add(Token token, std::string_view bytes, uint8_t length) {
    size_t shared = 0;
    while (shared < path_.size() && shared + 1 < bytes.size() &&
           nodes_[path_[shared]].byte == static_cast<uint8_t>(bytes[shared])) {
      ++shared;
    }
    path_.resize(shared);
    for (const uint8_t byte : bytes.substr(shared)) {
      nodes_.push_back({.depth = static_cast<uint16_t>(path_.size()), .byte = byte});
      path_.push_back(nodes_.size() - 1);
    }
    nodes_.back().token = token;
    for (const size_t ancestor : path_) {
      nodes_[ancestor].end = nodes_.size();
      nodes_[ancestor].longest = std::max(nodes_[ancestor].longest, length);
    }
  }

 private:
  std::vector<TrieNode>& nodes_;
  std::vector<size_t> path_;
};

}  // namespace

TokenIndex::TokenIndex(const Vocabulary& vocabulary, std::span<const Token> sorted)
    : plain_up_to(kLongestPlain + 1, TokenMask(vocabulary.size())), terminals(vocabulary.size()) {
  TrieWriter plain_writer(plain);
  TrieWriter other_writer(others);
  for (const Token token : sorted) {
    const auto& [bytes, role] = vocabulary[token];
    if (role == Vocabulary::Role::kEnd) ends.push_back(token);
    if (role == Vocabulary::Role::kControl) terminals.add(token);
    if (role != Vocabulary::Role::kText || bytes.empty()) continue;

    if (bytes.size() > UINT16_MAX) fail("token {} has over {} bytes, too many for a grammar", token, UINT16_MAX);
    terminals.add(token);
    deepest = std::max(deepest, bytes.size());
    const size_t length = plain_length(bytes);
    if (length > 0) plain_up_to[length].add(token);
    (length > 0 ? plain_writer : other_writer).add(token, bytes, length > 0 ? length : UINT8_MAX);
  }
  for (size_t length = 1; length <= kLongestPlain; ++length) plain_up_to[length].add(plain_up_to[length - 1]);
}

}  // namespace lamina::grammar
