// BPE by a list of merges: split the text into words, then merge each word's bytes, as GPT-2 does, or its characters.

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "text/tokenizer/merger.h"
#include "text/tokenizer/split_rules.h"

namespace lamina::tokenizer {
namespace {

SplitRule read_rule(const Metadata& metadata) {
  if (auto steps = read_split_steps(metadata)) return {.steps = std::move(*steps)};
  const std::string name = metadata.text("tokenizer.ggml.pre").value_or("");
  if (!name.empty()) return find_split_rule(name);
  warn("this file names no split rule (tokenizer.ggml.pre), so answers may suffer; convert the model again");
  return find_split_rule("default");
}

Spelling spelling_of(Alphabet alphabet) {
  if (alphabet == Alphabet::kBytes) return spell_byte_letters;
  return alphabet == Alphabet::kMarkedCharacters ? spell_space_marks : spell_as_stored;
}

class BytePairs final : public Algorithm {
 public:
  BytePairs(const Metadata& metadata, const Vocabulary& vocabulary, const SplitRule& rule)
      : vocabulary_(vocabulary),
        rule_(rule),
        splitter_(rule.steps),
        merger_(vocabulary, rule.alphabet == Alphabet::kBytes ? Merger::Unit::kByte : Merger::Unit::kCharacter,
                kNoToken) {
    const auto* merges = metadata.texts("tokenizer.ggml.merges");
    if (!merges) fail("tokenizer.ggml.merges is missing; convert the model again");
    merger_.rank_by_merges(*merges, spelling_of(rule.alphabet));
    if (metadata.flag("tokenizer.lamina.ignore_merges").value_or(rule_.whole_words)) merger_.prefer_whole_words();
    for (size_t value = 0; rule.alphabet == Alphabet::kBytes && value < missing_.size(); ++value) {
      const auto byte = static_cast<char>(value);
      missing_[value] = vocabulary.find({&byte, 1}) == kNoToken && vocabulary.fallback(byte) == kNoToken;
    }
  }

  Conventions conventions() const override {
    return {
        .normalization = {.space_marks = rule_.alphabet == Alphabet::kMarkedCharacters, .lowercase = rule_.lowercase},
        .adds_begin = rule_.adds_begin,
        .needs_begin = rule_.needs_begin};
  }

  void encode(std::string_view text, Encoding& out) const override {
    Merger::Workspace workspace;
    for (const std::string_view word : splitter_.split(text)) {
      const size_t offset = word.data() - text.data();
      if (const Token lines = find_line_feeds(word); lines != kNoToken) {
        emit(lines, offset + word.size(), out);
      } else if (std::any_of(word.begin(), word.end(), [&](unsigned char byte) { return missing_[byte]; })) {
        encode_without_missing(word, offset, workspace, out);
      } else {
        merger_.encode(word, offset, workspace, out);
      }
    }
  }

 private:
  Token find_line_feeds(std::string_view word) const {
    const bool whole = rule_.whole_line_feeds && word.find_first_not_of('\n') == std::string_view::npos;
    return whole ? vocabulary_.find(word) : kNoToken;
  }

  // As in training, a byte that has no token goes before the merging, so that its neighbours can join.
  void encode_without_missing(std::string_view word, size_t offset, Merger::Workspace& workspace, Encoding& out) const {
    std::string kept;
    std::vector<size_t> ends;
    for (size_t i = 0; i < word.size(); ++i) {
      if (missing_[static_cast<unsigned char>(word[i])]) continue;
      kept += word[i];
      ends.push_back(offset + i + 1);
    }
    const size_t first = out.ends.size();
    merger_.encode(kept, 0, workspace, out);
    for (size_t& end : std::span(out.ends).subspan(first)) end = ends[end - 1];
  }

  const Vocabulary& vocabulary_;
  SplitRule rule_;
  Splitter splitter_;
  Merger merger_;
  std::array<bool, 256> missing_{};
};

Family family_of(const SplitRule& rule) {
  return {spelling_of(rule.alphabet), [rule](const Metadata& metadata, const Vocabulary& vocabulary) {
            return std::make_unique<BytePairs>(metadata, vocabulary, rule);
          }};
}

}  // namespace

Family byte_pair_family(const Metadata& metadata) { return family_of(read_rule(metadata)); }

Family gemma4_family(const Metadata& /*metadata*/) { return family_of(find_split_rule("gemma4")); }

Family white_space_family(const Metadata& metadata) {
  SplitRule rule = read_rule(metadata);
  rule.steps.insert(rule.steps.begin(), {R"(\s+)", SplitStep::kDropMatches});
  rule.lowercase = metadata.flag("tokenizer.ggml.normalizer.lowercase").value_or(false);
  return family_of(rule);
}

}  // namespace lamina::tokenizer
