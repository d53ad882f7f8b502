#include "text/tokenizer/tokenizer.h"

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/token_roles.h"

namespace lamina {

using namespace tokenizer;

namespace {

constexpr size_t kLongestText = size_t{1} << 30;  // keeps offsets within 32 bits, though NFC may triple a text

Family read_family(const Metadata& metadata) {
  const std::string name = metadata.text("tokenizer.ggml.model").value_or("none");
  if (name == "none" || name == "no_vocab") fail("the model has no tokenizer, so it takes token ids but no text");
  for (const Family& family : {byte_pair_family(), sentence_piece_family(), word_piece_family()}) {
    if (family.name == name) return family;
  }
  fail(
      "Lamina does not implement the tokenizer {}; it has byte-level BPE (gpt2), SentencePiece (llama) and "
      "WordPiece (bert)",
      quote(name));
}

const std::vector<std::string>& read_stored_tokens(const Metadata& metadata) {
  const auto* stored = metadata.texts("tokenizer.ggml.tokens");
  if (!stored || stored->empty()) fail("tokenizer.ggml.tokens is missing or empty; convert the model again");
  return *stored;
}

Conventions read_conventions(const Metadata& metadata, Conventions conventions) {
  auto& [prefix, space_marks, compose] = conventions.normalization;
  compose = metadata.flag("tokenizer.lamina.nfc").value_or(compose);
  // This key can only turn the prefix off: on a byte-level vocabulary it has no effect in other readers either.
  if (!metadata.flag("tokenizer.ggml.add_space_prefix").value_or(true)) prefix = SpacePrefix::kNone;
  const auto where = metadata.text("tokenizer.lamina.space_prefix");
  if (where == "where_missing") {
    prefix = SpacePrefix::kWhereMissing;
  } else if (where == "start_if_missing") {
    prefix = SpacePrefix::kStartIfMissing;
  } else if (where) {
    fail("tokenizer.lamina.space_prefix is {}, which is unknown; a newer Lamina may have it", quote(*where));
  }
  return conventions;
}

void enclose(const TokenRoles& roles, size_t text_size, Encoding& encoding) {
  auto& [tokens, ends] = encoding;
  const auto& opening = roles.opening;
  const auto& closing = roles.closing;
  if (tokens.size() < opening.size() || !std::equal(opening.begin(), opening.end(), tokens.begin())) {
    tokens.insert(tokens.begin(), opening.begin(), opening.end());
    ends.insert(ends.begin(), opening.size(), 0);
  }
  if (tokens.size() < opening.size() + closing.size() ||
      !std::equal(closing.rbegin(), closing.rend(), tokens.rbegin())) {
    tokens.insert(tokens.end(), closing.begin(), closing.end());
    ends.resize(tokens.size(), text_size);
  }
}

}  // namespace

struct Tokenizer::Parts {
  Parts(const Metadata& metadata, const Family& family, const std::vector<std::string>& stored)
      : vocabulary(stored, read_kinds(metadata, stored), family.spelling),
        algorithm(family.make(metadata, vocabulary)),
        conventions(read_conventions(metadata, algorithm->conventions())),
        roles(metadata, vocabulary, conventions),
        added(metadata, stored, vocabulary) {}

  // `scratch` keeps the algorithm from seeing the tokens before the range.
  void encode_ordinary(std::string_view text, ByteRange range, Encoding& scratch, Encoding& out) const {
    if (range.begin == range.end) return;
    const NormalizedText normalized(text.substr(range.begin, range.end - range.begin), conventions.normalization,
                                    range.begin == 0);
    scratch.tokens.clear();
    scratch.ends.clear();
    algorithm->encode(normalized.text(), scratch);
    for (size_t& end : scratch.ends) end = range.begin + normalized.source_offset(end);
    out.tokens.insert(out.tokens.end(), scratch.tokens.begin(), scratch.tokens.end());
    out.ends.insert(out.ends.end(), scratch.ends.begin(), scratch.ends.end());
  }

  bool is(TokenKind kind, Token token) const { return vocabulary.contains(token) && vocabulary.kind(token) == kind; }
  bool is_ordinary(Token token) const { return is(TokenKind::kNormal, token) || is(TokenKind::kByte, token); }

  Vocabulary vocabulary;
  std::unique_ptr<const Algorithm> algorithm;
  Conventions conventions;
  TokenRoles roles;
  AddedTokens added;
};

Tokenizer::Tokenizer(const Metadata& metadata) {
  const Family family = read_family(metadata);
  parts_ = std::make_unique<Parts>(metadata, family, read_stored_tokens(metadata));
}

Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer::~Tokenizer() = default;

size_t Tokenizer::size() const { return parts_->vocabulary.size(); }

std::vector<Token> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  return encode_with_offsets(text, options).tokens;
}

Encoding Tokenizer::encode_with_offsets(std::string_view text, const EncodeOptions& options) const {
  if (text.size() > kLongestText) fail("the text has {} bytes, past the limit of 1 GiB; send it in parts", text.size());
  Encoding encoding;
  Encoding scratch;
  size_t done = 0;
  while (const auto match = parts_->added.find(text, done, options)) {
    parts_->encode_ordinary(text, {done, match->range.begin}, scratch, encoding);
    done = match->range.end;
    emit(match->token, done, encoding);
  }
  parts_->encode_ordinary(text, {done, text.size()}, scratch, encoding);
  if (options.add_special) enclose(parts_->roles, text.size(), encoding);
  return encoding;
}

std::string Tokenizer::decode(std::span<const Token> tokens, bool show_control) const {
  const SpacePrefix prefix = parts_->conventions.normalization.prefix;
  const bool prefix_recurs = prefix == SpacePrefix::kAlways || prefix == SpacePrefix::kWhereMissing;
  std::string text;
  bool first = true;
  for (const Token token : tokens) {
    if ((is_control(token) && !show_control) || piece(token).empty()) continue;
    text += first ? first_piece(token) : piece(token);
    first = prefix_recurs && !parts_->is_ordinary(token);
  }
  return text;
}

std::string_view Tokenizer::piece(Token token) const {
  return parts_->vocabulary.contains(token) ? parts_->vocabulary.piece(token) : std::string_view();
}

std::string_view Tokenizer::first_piece(Token token) const {
  const Conventions& conventions = parts_->conventions;
  const bool prefixed = conventions.spaced_words || conventions.normalization.prefix != SpacePrefix::kNone;
  const std::string_view bytes = piece(token);
  return prefixed && parts_->is_ordinary(token) && bytes.starts_with(' ') ? bytes.substr(1) : bytes;
}

bool Tokenizer::is_control(Token token) const { return parts_->is(TokenKind::kControl, token); }

bool Tokenizer::ends_generation(Token token) const {
  return std::binary_search(parts_->roles.stops.begin(), parts_->roles.stops.end(), token);
}

std::optional<Token> Tokenizer::begin_token() const { return parts_->roles.begin; }
std::optional<Token> Tokenizer::end_token() const { return parts_->roles.end; }

}  // namespace lamina
