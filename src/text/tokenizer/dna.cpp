// Byte-level BPE for text, and a token for every six bases between <dna> and </dna>.

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/algorithm.h"

namespace lamina::tokenizer {
namespace {

constexpr std::string_view kOpen = "<dna>";
constexpr std::string_view kClose = "</dna>";
constexpr size_t kBases = 6;
constexpr std::string_view kBasesMark =
    "\uE000";  // ends such a token, so that it differs from the same letters as text

bool holds_bases(std::string_view stored) { return stored.size() > kBasesMark.size() && stored.ends_with(kBasesMark); }

void spell_dna(std::string_view stored, TokenKind kind, std::string& bytes) {
  spell_byte_letters(stored.substr(0, stored.size() - (holds_bases(stored) ? kBasesMark.size() : 0)), kind, bytes);
}

// Reads the bases as a number, two bits each. A short group is filled up with A.
std::optional<size_t> number_of(std::string_view bases) {
  size_t number = 0;
  for (const char base : bases) {
    const size_t digit = std::string_view("ACGTacgt").find(base);
    if (digit == std::string_view::npos) return {};
    number = number * 4 + digit % 4;
  }
  return number << (2 * (kBases - bases.size()));
}

Token find_tag(const Vocabulary& vocabulary, std::string_view tag) {
  const Token token = vocabulary.find(tag);
  if (token == kNoToken) fail("the tokenizer hybriddna needs {} as an ordinary token; convert the model again", tag);
  return token;
}

class Dna final : public Algorithm {
 public:
  Dna(const Metadata& metadata, const Vocabulary& vocabulary)
      : text_(byte_pair_family(metadata).make(metadata, vocabulary)),
        open_(find_tag(vocabulary, kOpen)),
        close_(find_tag(vocabulary, kClose)),
        unknown_(find_tag(vocabulary, "<oov>")),
        groups_(size_t{1} << (2 * kBases), unknown_) {
    const auto& stored = *metadata.texts("tokenizer.ggml.tokens");
    for (Token token = 0; vocabulary.contains(token); ++token) {
      if (!holds_bases(stored[token]) || vocabulary.piece(token).size() != kBases) continue;
      if (const auto number = number_of(vocabulary.piece(token))) groups_[*number] = token;
    }
  }

  Conventions conventions() const override { return text_->conventions(); }

  void encode(std::string_view text, Encoding& out) const override {
    for (size_t at = 0; at < text.size();) {
      const size_t open = std::min(text.find(kOpen, at), text.size());
      const size_t first = out.ends.size();
      text_->encode(text.substr(at, open - at), out);
      for (size_t& end : std::span(out.ends).subspan(first)) end += at;
      at = open == text.size() ? open : encode_bases(text, open + kOpen.size(), out);
    }
  }

 private:
  // Gives the offset where text goes on.
  size_t encode_bases(std::string_view text, size_t at, Encoding& out) const {
    emit(open_, at, out);
    const size_t close = std::min(text.find(kClose, at), text.size());
    while (at < close) {
      const std::string_view bases = text.substr(at, std::min(kBases, close - at));
      const auto number = number_of(bases);
      at += bases.size();
      emit(number ? groups_[*number] : unknown_, at, out);
    }
    if (at == text.size()) return at;
    emit(close_, at + kClose.size(), out);
    return at + kClose.size();
  }

  std::unique_ptr<Algorithm> text_;
  Token open_;
  Token close_;
  Token unknown_;
  std::vector<Token> groups_;  // by number_of
};

}  // namespace

Family dna_family(const Metadata& /*metadata*/) { return {spell_dna, make_algorithm<Dna>}; }

}  // namespace lamina::tokenizer
