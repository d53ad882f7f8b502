#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lamina::tokenizer {

enum class SpacePrefix {
  kNone,
  kAlways,          // before the text, and after every added token
  kWhereMissing,    // the same, unless a space is there
  kStartIfMissing,  // before the text alone, unless a space is there
};

struct Normalization {
  SpacePrefix prefix = SpacePrefix::kNone;
  bool space_marks = false;  // U+2581 counts as a space
  bool compose = false;      // NFC
};

// A stretch of text between added tokens as the algorithm sees it, with the way back to the source's offsets.
class NormalizedText {
 public:
  NormalizedText(std::string_view source, const Normalization& normalization, bool starts_text);

  std::string_view text() const { return text_; }
  size_t source_offset(size_t offset) const;

 private:
  // A place where the text and the source agree.
  struct Anchor {
    size_t text;
    size_t source;
  };

  void append(std::string_view replacement, size_t source_begin, size_t source_end);

  std::string text_;
  std::vector<Anchor> anchors_{{0, 0}};
};

}  // namespace lamina::tokenizer
