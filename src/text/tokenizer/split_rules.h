#pragma once

#include <string_view>
#include <vector>

#include "text/tokenizer/splitter.h"

namespace lamina::tokenizer {

// What a value of `tokenizer.ggml.pre` stands for.
struct SplitRule {
  std::vector<SplitStep> steps;
  bool whole_words = false;  // tokenizer.json's ignore_merges
  bool adds_begin = false;
};

// An unknown name is an Error.
SplitRule find_split_rule(std::string_view name);

}  // namespace lamina::tokenizer
