#include "text/tokenizer/tokenizer.h"

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/enclosure.h"

namespace lamina {

using namespace tokenizer;

namespace {

constexpr size_t kLongestText = size_t{1} << 30;

constexpr std::pair<std::string_view, Family (*)(const Metadata&)> kFamilies[] = {
    {"bert", word_piece_family}, {"gemma4", gemma4_family},        {"gpt2", byte_pair_family},
    {"hybriddna", dna_family},   {"llama", sentence_piece_family}, {"plamo2", plamo_family},
    {"rwkv", rwkv_family},       {"t5", unigram_family},           {"whitespace", white_space_family},
};

Family read_family(const Metadata& metadata) {
  const std::string name = metadata.text("tokenizer.ggml.model").value_or("none");
  if (name == "none" || name == "no_vocab") fail("the model has no tokenizer, so it takes token ids but no text");
  for (const auto& [known, family] : kFamilies) {
    if (known == name) return family(metadata);
  }
  fail("the tokenizer {} (tokenizer.ggml.model) is unknown; use the model's Hugging Face folder, or a newer Lamina",
       quote(name));
}

const std::vector<std::string>& read_stored_tokens(const Metadata& metadata) {
  const auto* stored = metadata.texts("tokenizer.ggml.tokens");
  if (!stored || stored->empty()) fail("tokenizer.ggml.tokens is missing or empty; convert the model again");
  return *stored;
}

Conventions read_conventions(const Metadata& metadata, Conventions conventions) {
  conventions.normalization = read_normalization(metadata, std::move(conventions.normalization));
  return conventions;
}

}  // namespace

struct Tokenizer::Parts {
  Parts(const Metadata& metadata, const Family& family, const std::vector<std::string>& stored)
      : vocabulary(stored, read_kinds(metadata, stored), family.spelling),
        algorithm(family.make(metadata, vocabulary)),
        conventions(read_conventions(metadata, algorithm->conventions())),
        roles(metadata, stored, vocabulary, conventions),
        enclosure(metadata, vocabulary, conventions, roles),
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
  Enclosure enclosure;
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
  if (options.add_special) parts_->enclosure.enclose(text.size(), encoding);
  return encoding;
}

TokenPair Tokenizer::join_pair(std::span<const Token> first, std::span<const Token> second) const {
  return parts_->enclosure.join(first, second);
}

std::string Tokenizer::decode(std::span<const Token> tokens, bool show_control) const {
  const Normalization& normalization = parts_->conventions.normalization;
  // Where encoding drops spaces, the one after a marker may well have been in the text.
  const bool prefix_recurs =
      normalization.spacing == Spacing::kKeep &&
      (normalization.prefix == SpacePrefix::kAlways || normalization.prefix == SpacePrefix::kWhereMissing);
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
  if (!parts_->vocabulary.contains(token)) return {};
  const std::string_view bytes = parts_->vocabulary.piece(token);
  // WordPiece makes every sign a word, but these follow the word before them closely.
  const bool clings = parts_->conventions.spaced_words && bytes.starts_with(' ') && bytes.find_first_of(".,?!") == 1;
  return bytes.substr(clings ? 1 : 0);
}

std::string_view Tokenizer::first_piece(Token token) const {
  const Conventions& conventions = parts_->conventions;
  const bool prefixed = conventions.spaced_words || conventions.normalization.prefix != SpacePrefix::kNone;
  const std::string_view bytes = piece(token);
  return prefixed && parts_->is_ordinary(token) && bytes.starts_with(' ') ? bytes.substr(1) : bytes;
}

bool Tokenizer::is_control(Token token) const { return parts_->vocabulary.is_control(token); }

bool Tokenizer::ends_generation(Token token) const {
  return std::binary_search(parts_->roles.stops.begin(), parts_->roles.stops.end(), token);
}

std::optional<Token> Tokenizer::begin_token() const { return parts_->roles.begin; }
std::optional<Token> Tokenizer::end_token() const { return parts_->roles.end; }

std::optional<Token> Tokenizer::token_for(TokenRole role) const {
  const auto found = parts_->roles.others.find(role);
  return found == parts_->roles.others.end() ? std::nullopt : std::optional(found->second);
}

std::span<const Token> Tokenizer::suppressed_tokens() const { return parts_->roles.suppressed; }

}  // namespace lamina
