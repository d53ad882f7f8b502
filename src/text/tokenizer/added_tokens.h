#pragma once

#include "text/tokenizer/algorithm.h"
#include "text/tokenizer/trie.h"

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
  std::optional<Match> longest_at(std::string_view text, size_t begin, const EncodeOptions& options) const;

  const Vocabulary& vocabulary_;
  Trie trie_;
  std::vector<Token> strips_left_;  // sorted
  std::vector<Token> strips_right_;
};

}  // namespace lamina::tokenizer
