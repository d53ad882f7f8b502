#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::tokenizer {

// SentencePiece's "precompiled charsmap": rules that each replace a few characters, mostly as NFKC does.
class CharacterMap {
 public:
  struct Rule {
    size_t size;  // of the text that it replaces
    std::string_view replacement;
  };
  enum class Prefer { kShortest, kLongest };

  // The bytes are the trie's size in 32 bits, the trie, and the replacements, each ended by a zero. Damage is an Error.
  explicit CharacterMap(std::span<const int64_t> bytes);

  // A rule for the start of `text`.
  std::optional<Rule> find(std::string_view text, Prefer prefer) const;

 private:
  // A cell of a double-array trie, as the darts-clone library packs it. A node's child for a byte is the cell at
  // index ^ offset ^ byte, if that cell has the byte as its label. The child for 0 holds the node's value.
  struct Cell {
    uint32_t bits;

    bool is_value() const { return (bits >> 31) != 0; }
    uint32_t value() const { return bits & INT32_MAX; }
    bool has_label(unsigned char byte) const { return !is_value() && (bits & 0xFF) == byte; }
    bool has_value() const { return !is_value() && (bits & 0x100) != 0; }
    uint32_t offset() const { return bits >> 10 << ((bits & 0x200) != 0 ? 8 : 0); }
  };

  void check() const;

  std::vector<Cell> cells_;
  std::string replacements_;
};

}  // namespace lamina::tokenizer
