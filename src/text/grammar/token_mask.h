#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "base/token.h"

namespace lamina::grammar {

// A set of tokens: token t is bit t % 64 of word t / 64.
class TokenMask {
 public:
  explicit TokenMask(size_t tokens = 0) : words_(divide_up(tokens, 64)) {}

  // False for an id outside the vocabulary.
  bool contains(Token token) const {
    const auto index = static_cast<size_t>(token);
    return index / 64 < words_.size() && (words_[index / 64] >> (index % 64) & 1) != 0;
  }
  std::span<const uint64_t> words() const { return words_; }

  void add(Token token) { words_[static_cast<size_t>(token) / 64] |= bit(token); }
  void remove(Token token) { words_[static_cast<size_t>(token) / 64] &= ~bit(token); }
  void add(const TokenMask& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
  }

 private:
  static uint64_t bit(Token token) { return uint64_t{1} << (static_cast<size_t>(token) % 64); }

  std::vector<uint64_t> words_;
};

}  // namespace lamina::grammar
