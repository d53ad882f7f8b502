#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::speech {

inline constexpr size_t kLongestSpokenText = size_t{1} << 20;  // bytes

struct Word {
  std::string letters;  // a to z
  std::string marks;    // that follow it, of . ! ? , and "
  bool ends_sentence = false;
};

// A text as it is said: without case, accents and symbols, and with numbers in English words. A letter that has no
// Latin spelling is an Error, and so is a text past the limit.
std::vector<Word> spoken_words(std::string_view text);

// Runs of at most `most` words. Each ends with a sentence if it can, or else at a comma.
std::vector<std::span<const Word>> passages(std::span<const Word> words, size_t most);

}  // namespace lamina::speech
