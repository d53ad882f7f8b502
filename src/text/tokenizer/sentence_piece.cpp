// SentencePiece's BPE: merge the characters of the whole text, and spell what has no token in bytes.

#include <bitset>

#include "base/error.h"
#include "text/tokenizer/merger.h"
#include "text/tokenizer/splitter.h"
#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

void spell(std::string_view stored, TokenKind /*kind*/, std::string& bytes) {
  for (size_t at = 0; (at = stored.find(kSpaceMark)) != std::string_view::npos;) {
    bytes.append(stored.substr(0, at)) += ' ';
    stored.remove_prefix(at + kSpaceMark.size());
  }
  bytes += stored;
}

Token read_unknown(const Metadata& metadata, const Vocabulary& vocabulary) {
  const Token usual = vocabulary.kind(0) == TokenKind::kControl ? 0 : kNoToken;
  return vocabulary.read_id(metadata, "tokenizer.ggml.unknown_token_id").value_or(usual);
}

size_t pair_before(std::string_view text, size_t at) {
  return static_cast<unsigned char>(text[at - 1]) << 8 | static_cast<unsigned char>(text[at]);
}

class SentencePiece final : public Algorithm {
 public:
  SentencePiece(const Metadata& metadata, const Vocabulary& vocabulary)
      : splitter_(read_split_steps(metadata).value_or(std::vector<SplitStep>())),
        merger_(vocabulary, Merger::Unit::kCharacter, read_unknown(metadata, vocabulary)) {
    if (const auto* merges = metadata.texts("tokenizer.lamina.merges")) {
      merger_.rank_by_merges(*merges, spell);
    } else if (const auto scores = metadata.numbers("tokenizer.ggml.scores")) {
      merger_.rank_by_scores(*scores);
    } else {
      fail("tokenizer.ggml.scores is missing; convert the model again");
    }
    if (metadata.flag("tokenizer.ggml.remove_extra_whitespaces").value_or(false)) {
      fail("Lamina does not implement tokenizer.ggml.remove_extra_whitespaces for SentencePiece's BPE");
    }
    for (Token token = 0; vocabulary.contains(token); ++token) {
      const std::string_view piece = vocabulary.piece(token);
      for (size_t at = 1; at < piece.size(); ++at) joinable_.set(pair_before(piece, at));
    }
  }

  Conventions conventions() const override {
    return {.normalization = {.prefix = SpacePrefix::kAlways, .space_marks = true},
            .begin = 1,
            .end = 2,
            .adds_begin = true};
  }

  void encode(std::string_view text, Encoding& out) const override {
    Merger::Workspace workspace;
    for (std::string_view rest : splitter_.split(text)) {
      while (!rest.empty()) {
        const std::string_view word = rest.substr(0, word_size(rest));
        merger_.encode(word, word.data() - text.data(), workspace, out);
        rest.remove_prefix(word.size());
      }
    }
  }

 private:
  // No merge crosses two bytes that no token holds side by side, so the text falls into short, independent words.
  size_t word_size(std::string_view text) const {
    size_t size = first_character(text).size;
    while (size < text.size() && joinable_[pair_before(text, size)]) size += first_character(text.substr(size)).size;
    return size;
  }

  Splitter splitter_;
  Merger merger_;
  std::bitset<256 * 256> joinable_;
};

}  // namespace

Family sentence_piece_family() { return {"llama", spell, make_algorithm<SentencePiece>}; }

}  // namespace lamina::tokenizer
