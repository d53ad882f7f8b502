#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/metadata.h"
#include "text/tokenizer/character_map.h"

namespace lamina::tokenizer {

enum class SpacePrefix {
  kNone,
  kAlways,          // before the text, and after every added token
  kWhereMissing,    // the same, unless a space is there
  kStartIfMissing,  // before the text alone, unless a space is there
};

enum class Spacing {
  kKeep,
  kCollapse,  // a run of spaces becomes one
  kTrim,      // the same, and none stays at either end
  kWords,     // the same, for white space of any kind
};

struct Normalization {
  SpacePrefix prefix = SpacePrefix::kNone;
  Spacing spacing = Spacing::kKeep;
  bool strip_end = false;    // of white space
  bool space_marks = false;  // U+2581 counts as a space
  bool compose = false;      // NFC
  bool lowercase = false;
  std::optional<CharacterMap> map = {};
  bool map_graphemes = false;  // apply the map as the `tokenizers` library does, not as SentencePiece does
};

// `usual` with what the file's keys change.
Normalization read_normalization(const Metadata& metadata, Normalization usual);

// A stretch of text between added tokens as the algorithm sees it, with the way back to the source's offsets.
class NormalizedText {
 public:
  class Pass;

  // The source outlives this.
  NormalizedText(std::string_view source, const Normalization& normalization, bool starts_text);
  NormalizedText(const NormalizedText&) = delete;
  NormalizedText& operator=(const NormalizedText&) = delete;

  std::string_view text() const { return text_; }
  size_t source_offset(size_t offset) const;

 private:
  // A place where a pass's result and its source agree.
  struct Anchor {
    size_t text;
    size_t source;
  };

  std::string_view text_;  // the source, or else rewritten_
  std::string rewritten_;
  std::vector<std::vector<Anchor>> anchors_;  // of each pass
};

}  // namespace lamina::tokenizer
