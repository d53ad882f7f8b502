// SentencePiece's unigram model: of all the ways to cover a text with tokens, take the one whose scores add up highest.

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/algorithm.h"
#include "text/tokenizer/splitter.h"
#include "text/tokenizer/trie.h"
#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

constexpr double kUnknownPenalty = 10;  // a character without a token scores this far below the worst token

class Unigram final : public Algorithm {
 public:
  Unigram(const Metadata& metadata, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        splitter_(read_split_steps(metadata).value_or(std::vector<SplitStep>())),
        trie_(vocabulary),
        scores_(vocabulary.read_scores(metadata)),
        unknown_(vocabulary.read_unknown(metadata, 2)),
        adds_space_(metadata.flag("tokenizer.ggml.add_space_prefix").value_or(false)) {
    if (unknown_ == kNoToken) fail("tokenizer.ggml.unknown_token_id is missing; convert the model again");
    for (Token token = 0; vocabulary.contains(token); ++token) {
      if (vocabulary.kind(token) != TokenKind::kNormal) continue;
      unknown_score_ = std::min(unknown_score_, scores_[token] - kUnknownPenalty);
    }
  }

  Conventions conventions() const override {
    return {.normalization = {.prefix = adds_space_ ? SpacePrefix::kAlways : SpacePrefix::kNone, .space_marks = true},
            .end = 1,
            .adds_end = true};
  }

  void encode(std::string_view text, Encoding& out) const override {
    std::vector<Cover> covers;
    std::vector<size_t> ends;
    for (const std::string_view word : splitter_.split(text)) {
      find_covers(word, covers);
      for (size_t end = word.size(); end > 0; end -= covers[end].size) ends.push_back(end);
      for (const size_t offset = word.data() - text.data(); !ends.empty(); ends.pop_back()) {
        const Cover& cover = covers[ends.back()];
        const size_t begin = ends.back() - cover.size;
        if (cover.token == kNoToken) {
          emit_unknown(vocabulary_, unknown_, word.substr(begin, cover.size), offset + begin, out);
        } else {
          emit(cover.token, offset + ends.back(), out);
        }
      }
    }
  }

 private:
  // The best cover of a word up to some offset, with its last token.
  struct Cover {
    double score = 0;
    Token token = kNoToken;
    uint32_t size = 0;  // none is known yet while this is 0
  };

  // Viterbi's algorithm. Of equal covers, the one with the longest last token stays.
  void find_covers(std::string_view word, std::vector<Cover>& covers) const {
    covers.assign(word.size() + 1, {});
    for (size_t at = 0, step = 0; at < word.size(); at += step) {
      step = first_character(word.substr(at)).size;
      const auto offer = [&](Token token, size_t size, double score) {
        const Cover cover{covers[at].score + score, token, static_cast<uint32_t>(size)};
        Cover& best = covers[at + size];
        if (best.size == 0 || cover.score > best.score) best = cover;
      };
      bool is_known = false;
      trie_.for_each_prefix(word.substr(at), [&](Token token, size_t size) {
        offer(token, size, scores_[token]);
        is_known = is_known || size == step;
      });
      if (!is_known) offer(kNoToken, step, unknown_score_);
    }
  }

  const Vocabulary& vocabulary_;
  Splitter splitter_;
  Trie trie_;
  std::vector<double> scores_;
  Token unknown_;
  bool adds_space_;
  double unknown_score_ = -kUnknownPenalty;
};

}  // namespace

Family unigram_family(const Metadata& /*metadata*/) { return {spell_space_marks, make_algorithm<Unigram>}; }

}  // namespace lamina::tokenizer
