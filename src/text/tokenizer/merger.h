#pragma once

#include <atomic>
#include <bitset>
#include <span>

#include "text/tokenizer/algorithm.h"

namespace lamina::tokenizer {

// Byte-pair encoding of one word: joins the best pair of neighbours, the leftmost of equals, until none is left.
//
// A merge is a token and a cut in it, so its rank is kept at that cut's place in the vocabulary's block of bytes.
// Loading then costs one look-up a merge, and scores and lists of merges share one form.
class Merger {
 public:
  enum class Unit { kByte, kCharacter };

  // Memory that one thread reuses from word to word.
  class Workspace {
    friend Merger;
    // Kept at the offset of its first byte.
    struct Symbol {
      uint32_t previous;
      uint32_t next;
      uint32_t rank;  // of joining with the next symbol
    };
    std::vector<Symbol> symbols;
    std::vector<uint64_t> queue;  // a heap of rank << 32 | offset
  };

  Merger(const Vocabulary& vocabulary, Unit unit, Token unknown);

  // Each merge is "left right", and the earliest is best.
  void rank_by_merges(const std::vector<std::string>& merges, Spelling spelling);
  void rank_by_scores(std::span<const double> scores);
  // From now on a word that is a token is taken whole, even if no merges lead to it.
  void prefer_whole_words();

  // `offset` is where the word starts in the text.
  void encode(std::string_view word, size_t offset, Workspace& workspace, Encoding& out) const;

 private:
  size_t part_size(std::string_view word) const;
  void encode_part(std::string_view word, size_t offset, Workspace& workspace, Encoding& out) const;
  void merge(std::string_view word, Workspace& workspace) const;
  void rank_pair(std::string_view word, uint32_t left, Workspace& workspace) const;

  const Vocabulary& vocabulary_;
  Unit unit_;
  Token unknown_;
  std::vector<uint32_t> ranks_;
  std::bitset<256 * 256> joinable_;  // for characters: the pairs of bytes that some token holds side by side
  // The tokens seen to merge into themselves. Most words are such tokens, and then cost one look-up.
  mutable std::vector<std::atomic<bool>> whole_;
};

}  // namespace lamina::tokenizer
