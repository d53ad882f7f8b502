#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/token.h"
#include "formats/metadata.h"

namespace lamina {

struct ByteRange {
  size_t begin = 0;
  size_t end = 0;
};

struct EncodeOptions {
  bool add_special = false;  // the opening and closing tokens that the model expects, never doubled
  bool parse_special = true;
  // Sorted and disjoint. A marker that overlaps one of these ranges stays text.
  std::span<const ByteRange> plain = {};
};

struct Encoding {
  std::vector<Token> tokens;
  // For each token, the byte offset in the text where it ends; never decreasing. It is exact at markers, and elsewhere
  // unless normalization changed the text.
  std::vector<size_t> ends;
};

// Two texts as one input, as a reranker takes a query and a document.
struct TokenPair {
  std::vector<Token> tokens;
  size_t second_segment = 0;  // the tokens from here on have the segment id 1; tokens.size() if none has
};

enum class TokenRole {
  kMask,
  kInfillPrefix,
  kInfillSuffix,
  kInfillMiddle,
  kInfillPadding,
  kInfillRepository,
  kInfillSeparator,  // between files
};

// Text to tokens and back, as a model's `tokenizer.*` keys describe it. Any thread may use it.
class Tokenizer {
 public:
  explicit Tokenizer(const Metadata& metadata);
  Tokenizer(Tokenizer&&) noexcept;
  ~Tokenizer();

  size_t size() const;
  std::vector<Token> encode(std::string_view text, const EncodeOptions& options = {}) const;
  Encoding encode_with_offsets(std::string_view text, const EncodeOptions& options = {}) const;
  // Puts two texts, each encoded without add_special, together as the model expects: [CLS] a [SEP] b [SEP], say.
  TokenPair join_pair(std::span<const Token> first, std::span<const Token> second) const;
  // Takes the tokens as a whole text, so the first gives its first_piece.
  std::string decode(std::span<const Token> tokens, bool show_control = false) const;

  // The bytes that a token adds in the middle of a text; they may be part of a character. A control token gives its
  // marker. Empty for an unused token or an id past the end.
  std::string_view piece(Token token) const;
  // The same at the start of a text, without the space that encoding puts there.
  std::string_view first_piece(Token token) const;
  bool is_control(Token token) const;
  bool ends_generation(Token token) const;
  std::optional<Token> begin_token() const;
  std::optional<Token> end_token() const;
  std::optional<Token> token_for(TokenRole role) const;
  // Those that the model's publisher bars from being generated.
  std::span<const Token> suppressed_tokens() const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace lamina
