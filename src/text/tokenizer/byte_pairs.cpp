// Byte-level BPE, as GPT-2 introduced it: split the text into words, then merge each word's bytes.

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "text/tokenizer/merger.h"
#include "text/tokenizer/split_rules.h"
#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

// Files write a printable byte as that Latin-1 character, and the other 68, in order, as U+0100 onwards.
constexpr auto kByteOfLetter = [] {
  std::array<int16_t, 256 + 68> bytes{};
  bytes.fill(-1);
  for (int16_t byte = 0, spare = 256; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    bytes[printable ? byte : spare++] = byte;
  }
  return bytes;
}();

// Added tokens, and any with a letter from outside the alphabet, are written as they are.
void spell(std::string_view stored, TokenKind kind, std::string& bytes) {
  const size_t start = bytes.size();
  std::string_view rest = stored;
  while (kind == TokenKind::kNormal && !rest.empty()) {
    const Character letter = first_character(rest);
    if (letter.code >= kByteOfLetter.size() || kByteOfLetter[letter.code] < 0) break;
    bytes += static_cast<char>(kByteOfLetter[letter.code]);
    rest.remove_prefix(letter.size);
  }
  if (!rest.empty()) bytes.replace(start, std::string::npos, stored);
}

SplitRule read_rule(const Metadata& metadata) {
  if (auto steps = read_split_steps(metadata)) return {.steps = std::move(*steps)};
  const std::string name = metadata.text("tokenizer.ggml.pre").value_or("");
  if (!name.empty()) return find_split_rule(name);
  warn("this file names no split rule (tokenizer.ggml.pre), so answers may suffer; convert the model again");
  return find_split_rule("default");
}

class BytePairs final : public Algorithm {
 public:
  BytePairs(const Metadata& metadata, const Vocabulary& vocabulary)
      : rule_(read_rule(metadata)), splitter_(rule_.steps), merger_(vocabulary, Merger::Unit::kByte, kNoToken) {
    const auto* merges = metadata.texts("tokenizer.ggml.merges");
    if (!merges) fail("tokenizer.ggml.merges is missing; convert the model again");
    merger_.rank_by_merges(*merges, spell);
    if (metadata.flag("tokenizer.lamina.ignore_merges").value_or(rule_.whole_words)) merger_.prefer_whole_words();
    for (size_t value = 0; value < missing_.size(); ++value) {
      const auto byte = static_cast<char>(value);
      missing_[value] = vocabulary.find({&byte, 1}) == kNoToken && vocabulary.fallback(byte) == kNoToken;
    }
  }

  Conventions conventions() const override { return {.adds_begin = rule_.adds_begin}; }

  void encode(std::string_view text, Encoding& out) const override {
    Merger::Workspace workspace;
    for (const std::string_view word : splitter_.split(text)) {
      const size_t offset = word.data() - text.data();
      if (std::any_of(word.begin(), word.end(), [&](unsigned char byte) { return missing_[byte]; })) {
        encode_without_missing(word, offset, workspace, out);
      } else {
        merger_.encode(word, offset, workspace, out);
      }
    }
  }

 private:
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

  SplitRule rule_;
  Splitter splitter_;
  Merger merger_;
  std::array<bool, 256> missing_{};
};

}  // namespace

Family byte_pair_family() { return {"gpt2", spell, make_algorithm<BytePairs>}; }

}  // namespace lamina::tokenizer
