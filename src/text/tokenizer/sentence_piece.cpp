// SentencePiece's BPE: merge the characters of the whole text, and spell what has no token in bytes.

#include "text/tokenizer/merger.h"
#include "text/tokenizer/splitter.h"

namespace lamina::tokenizer {
namespace {

class SentencePiece final : public Algorithm {
 public:
  SentencePiece(const Metadata& metadata, const Vocabulary& vocabulary)
      : splitter_(read_split_steps(metadata).value_or(std::vector<SplitStep>())),
        merger_(vocabulary, Merger::Unit::kCharacter, vocabulary.read_unknown(metadata, 0)) {
    if (const auto* merges = metadata.texts("tokenizer.lamina.merges")) {
      merger_.rank_by_merges(*merges, spell_space_marks);
    } else {
      merger_.rank_by_scores(vocabulary.read_scores(metadata));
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
    for (const std::string_view word : splitter_.split(text)) {
      merger_.encode(word, word.data() - text.data(), workspace, out);
    }
  }

 private:
  Splitter splitter_;
  Merger merger_;
};

}  // namespace

Family sentence_piece_family(const Metadata& /*metadata*/) {
  return {spell_space_marks, make_algorithm<SentencePiece>};
}

}  // namespace lamina::tokenizer
