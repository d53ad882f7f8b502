// PLaMo-2's and PLaMo-3's unigram model: no normalization, whole-number scores, and bytes for what has no token.

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "text/tokenizer/algorithm.h"
#include "text/tokenizer/splitter.h"
#include "text/tokenizer/trie.h"
#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

// Scores count in ten-thousandths, so that sums are exact.
constexpr double kScale = 1e4;
constexpr int32_t kBytesScore = -10'000'000;   // of spelling a character in bytes
constexpr int32_t kBannedScore = -20'000'000;  // a token that scores no better is never used

class Plamo final : public Algorithm {
 public:
  Plamo(const Metadata& metadata, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        splitter_(read_split_steps(metadata).value_or(std::vector<SplitStep>())),
        trie_(vocabulary) {
    for (const double score : vocabulary.read_scores(metadata)) {
      const double scaled = std::clamp<double>(std::round(score * kScale), kBannedScore, INT32_MAX);
      scores_.push_back(static_cast<int32_t>(scaled));
    }
    for (int byte = 0; byte <= UINT8_MAX; ++byte) {
      if (vocabulary.fallback(static_cast<char>(byte)) != kNoToken) continue;
      fail("the vocabulary lacks the token <0x{:02X}>; convert the model again", byte);
    }
  }

  Conventions conventions() const override { return {.begin = 1, .end = 2}; }

  void encode(std::string_view text, Encoding& out) const override {
    std::vector<Cover> covers;
    for (const std::string_view word : splitter_.split(text)) {
      find_covers(word, covers);
      const size_t offset = word.data() - text.data();
      for (size_t at = 0; at < word.size(); at += covers[at].size) {
        if (covers[at].token == kNoToken) {
          emit_unknown(vocabulary_, kNoToken, word.substr(at, covers[at].size), offset + at, out);
        } else {
          emit(covers[at].token, offset + at + covers[at].size, out);
        }
      }
    }
  }

 private:
  // The best cover of a word from some offset on, with its first token.
  struct Cover {
    int64_t score = 0;
    Token token = kNoToken;
    uint32_t size = 0;
  };

  // Viterbi's algorithm, from the end. Of equal covers, the one with the longest first token stays.
  void find_covers(std::string_view word, std::vector<Cover>& covers) const {
    covers.assign(word.size() + 1, {});
    for (size_t at = word.size(); at-- > 0;) {
      const auto step = static_cast<uint32_t>(first_character(word.substr(at)).size);
      Cover& best = covers[at] = {covers[at + step].score + kBytesScore, kNoToken, step};
      trie_.for_each_prefix(word.substr(at), [&](Token token, size_t size) {
        const int64_t score = covers[at + size].score + scores_[token];
        if (scores_[token] > kBannedScore && score >= best.score) best = {score, token, static_cast<uint32_t>(size)};
      });
    }
  }

  const Vocabulary& vocabulary_;
  Splitter splitter_;
  Trie trie_;
  std::vector<int32_t> scores_;
};

}  // namespace

Family plamo_family(const Metadata& /*metadata*/) { return {spell_as_stored, make_algorithm<Plamo>}; }

}  // namespace lamina::tokenizer
