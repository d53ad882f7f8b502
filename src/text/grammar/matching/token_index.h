#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "text/grammar/token_mask.h"
#include "text/grammar/vocabulary.h"

namespace lamina::grammar {

// Plain text is what a JSON string holds unescaped, less DEL. Most tokens are plain, so where a grammar takes any plain
// text, their part of the mask is known beforehand. The automaton below reads plain text a byte at a time: its state 0
// lies between characters, and the others inside one.
struct PlainEdge {
  uint8_t from;
  uint8_t first;
  uint8_t last;
  uint8_t to;
};
inline constexpr PlainEdge kPlainEdges[] = {
    {0, 0x20, 0x21, 0}, {0, 0x23, 0x5B, 0}, {0, 0x5D, 0x7E, 0}, {0, 0xC2, 0xDF, 1}, {0, 0xE0, 0xE0, 4},
    {0, 0xE1, 0xEC, 2}, {0, 0xED, 0xED, 5}, {0, 0xEE, 0xEF, 2}, {0, 0xF0, 0xF0, 6}, {0, 0xF1, 0xF3, 3},
    {0, 0xF4, 0xF4, 7}, {1, 0x80, 0xBF, 0}, {2, 0x80, 0xBF, 1}, {3, 0x80, 0xBF, 2}, {4, 0xA0, 0xBF, 1},
    {5, 0x80, 0x9F, 1}, {6, 0x90, 0xBF, 2}, {7, 0x80, 0x8F, 2},
};
inline constexpr size_t kLongestPlain = 24;  // characters; the few longer tokens count as others

// A trie is a list of these in depth-first order. Tokens with the same bytes end in siblings.
struct TrieNode {
  uint32_t end = 0;  // the index after its descendants
  Token token = -1;  // that ends here, if any
  uint16_t depth = 0;
  uint8_t byte = 0;
  uint8_t longest = 0;  // characters of the longest plain token here or below
};

struct TokenIndex {
  // `sorted` has all tokens, in the order of their bytes.
  TokenIndex(const Vocabulary& vocabulary, std::span<const Token> sorted);

  std::vector<TrieNode> plain;   // the last character of a plain token may be unfinished
  std::vector<TrieNode> others;  // the other text tokens
  size_t deepest = 0;
  std::vector<TokenMask> plain_up_to;  // by a number of characters, from 0 to kLongestPlain
  TokenMask terminals;                 // all that a token terminal can match
  std::vector<Token> ends;
};

}  // namespace lamina::grammar
