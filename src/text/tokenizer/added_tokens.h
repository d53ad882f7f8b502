#pragma once

#include <bitset>

#include "text/tokenizer/algorithm.h"

namespace lamina::tokenizer {

// Finds control and user-defined tokens in a text: the leftmost, and of those the longest.
class AddedTokens {
 public:
  struct Match {
    Token token;
    ByteRange range;  // with the white space that the token swallows
  };

  AddedTokens(const Metadata& metadata, const std::vector<std::string>& stored, const Vocabulary& vocabulary);

  std::optional<Match> find(std::string_view text, size_t from, const EncodeOptions& options) const;

 private:
  // A trie node. Its children are a list: markers share long prefixes, and branch little.
  struct Node {
    uint32_t child = 0;
    uint32_t sibling = 0;
    Token token = kNoToken;
    char byte = 0;
  };

  uint32_t child(uint32_t parent, char byte) const;
  void insert(std::string_view text, Token token);
  std::optional<Match> longest_at(std::string_view text, size_t begin, const EncodeOptions& options) const;

  const Vocabulary& vocabulary_;
  std::vector<Node> nodes_{1};
  std::bitset<256> first_bytes_;
  std::vector<Token> strips_left_;  // sorted
  std::vector<Token> strips_right_;
};

}  // namespace lamina::tokenizer
