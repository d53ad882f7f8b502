#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/token.h"
#include "formats/metadata.h"

namespace lamina::tokenizer {

inline constexpr Token kNoToken = -1;

enum class TokenKind : uint8_t {
  kNormal,
  kControl,    // a marker that readers do not see, such as <|im_start|>
  kTag,        // a user-defined marker, such as <think>
  kAddedWord,  // user-defined, but mere vocabulary, such as a run of spaces
  kByte,
  kUnused,
};

// Appends the bytes that a token stands for, given its text in the file.
using Spelling = void (*)(std::string_view stored, TokenKind kind, std::string& bytes);

// Every token's bytes and kind, in one block with one hash table over it.
class Vocabulary {
 public:
  Vocabulary(const std::vector<std::string>& stored, std::vector<TokenKind> kinds, Spelling spelling);

  size_t size() const { return kinds_.size(); }
  bool contains(int64_t id) const { return id >= 0 && id < std::ssize(kinds_); }
  TokenKind kind(Token token) const { return kinds_[token]; }
  std::string_view piece(Token token) const { return {bytes_.data() + start(token), start(token + 1) - start(token)}; }

  // Where a token's bytes start in the block; start(size()) is the block's size.
  size_t start(Token token) const { return starts_[token]; }

  bool is_control(int64_t id) const { return contains(id) && kinds_[id] == TokenKind::kControl; }

  // Finds ordinary tokens alone, so that no algorithm can make a marker out of text. Otherwise kNoToken.
  Token find(std::string_view bytes) const;

  // The token <0xNN>, or kNoToken.
  Token fallback(char byte) const { return fallbacks_[static_cast<unsigned char>(byte)]; }

  // The id or ids under a key, checked against the vocabulary.
  std::optional<Token> read_id(const Metadata& metadata, std::string_view key) const;
  std::optional<std::vector<Token>> read_ids(const Metadata& metadata, std::string_view key) const;
  // One for each token, and none of them NaN.
  std::vector<double> read_scores(const Metadata& metadata) const;
  // `usual` counts only if it is a control token.
  Token read_unknown(const Metadata& metadata, Token usual) const;

 private:
  struct Slot {
    uint32_t hash = 0;
    Token token = kNoToken;
  };

  size_t slot_of(std::string_view bytes, uint32_t hash) const;
  void index(TokenKind kind);

  std::vector<TokenKind> kinds_;
  std::string bytes_;
  std::vector<uint32_t> starts_;
  std::vector<Slot> slots_;  // open addressing, at most half full
  std::array<Token, 256> fallbacks_{};
};

// The value of a token written <0xNN>.
std::optional<unsigned char> spelled_byte(std::string_view stored);

}  // namespace lamina::tokenizer
