#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/metadata.h"

namespace lamina::tokenizer {

// One pass over the pieces that the passes before it left.
struct SplitStep {
  enum Mode { kIsolate, kCutBefore, kCutAfter, kDropMatches, kKeepMatches };
  std::string pattern;  // in Oniguruma's syntax, as tokenizer.json has it
  Mode mode = kIsolate;
};

// The steps under `tokenizer.lamina.split_patterns` and `split_modes`.
std::optional<std::vector<SplitStep>> read_split_steps(const Metadata& metadata);

// Cuts a text into the words that merges stay within.
class Splitter {
 public:
  explicit Splitter(const std::vector<SplitStep>& steps);
  ~Splitter();

  // Views into `text`, in order, none empty. A run of bytes that are not UTF-8 is a word of its own.
  std::vector<std::string_view> split(std::string_view text) const;

 private:
  class Pattern;
  std::vector<Pattern> patterns_;
};

}  // namespace lamina::tokenizer
