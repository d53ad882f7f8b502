// RWKV's "World" tokenizer: always take the longest token that the bytes start with.

#include <charconv>

#include "base/error.h"
#include "text/tokenizer/algorithm.h"
#include "text/tokenizer/trie.h"

namespace lamina::tokenizer {
namespace {

// Takes the escape that follows a backslash off `rest`.
char take_escape(std::string_view& rest, std::string_view token) {
  const size_t size = rest.starts_with('x') ? 3 : 1;
  unsigned char byte = 0;
  if (rest.size() < size ||
      (size == 3 && std::from_chars(&rest[1], rest.data() + 3, byte, 16).ptr != rest.data() + 3)) {
    fail("the token {} has a broken escape; the file is damaged", quote(token));
  }
  const char letter = rest[0];
  rest.remove_prefix(size);
  switch (letter) {
    case 'x': return static_cast<char>(byte);
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return letter;
  }
}

// Ordinary tokens are written as Python writes bytes between the quotes.
void spell_rwkv(std::string_view stored, TokenKind kind, std::string& bytes) {
  std::string_view rest = stored;
  for (size_t at = 0; kind == TokenKind::kNormal && (at = rest.find('\\')) != std::string_view::npos;) {
    bytes += rest.substr(0, at);
    rest.remove_prefix(at + 1);
    bytes += take_escape(rest, stored);
  }
  bytes += rest;
}

class LongestMatch final : public Algorithm {
 public:
  LongestMatch(const Metadata& metadata, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary), trie_(vocabulary), unknown_(vocabulary.read_unknown(metadata, kNoToken)) {}

  Conventions conventions() const override { return {}; }

  void encode(std::string_view text, Encoding& out) const override {
    for (size_t at = 0; at < text.size();) {
      std::pair<Token, size_t> longest{kNoToken, 1};
      trie_.for_each_prefix(text.substr(at), [&](Token token, size_t size) { longest = {token, size}; });
      const auto [token, size] = longest;
      if (token == kNoToken) {
        emit_unknown(vocabulary_, unknown_, text.substr(at, size), at, out);
      } else {
        emit(token, at + size, out);
      }
      at += size;
    }
  }

 private:
  const Vocabulary& vocabulary_;
  Trie trie_;
  Token unknown_;
};

}  // namespace

Family rwkv_family(const Metadata& /*metadata*/) { return {spell_rwkv, make_algorithm<LongestMatch>}; }

}  // namespace lamina::tokenizer
