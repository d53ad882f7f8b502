#include "fuzz/target.h"
#include "speech/words.h"

namespace lamina::fuzz {

void spoken_text(const Input& input) {
  const std::vector<speech::Word> words = speech::spoken_words(input.text);
  for (const speech::Word& word : words) {
    require(!word.letters.empty() && word.letters.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos,
            "a word has the letters a to z");
  }
  constexpr size_t kMostWords = 5;
  size_t count = 0;
  for (const std::span<const speech::Word> passage : speech::passages(words, kMostWords)) {
    require(!passage.empty() && passage.size() <= kMostWords, "a passage keeps its limit");
    count += passage.size();
  }
  require(count == words.size(), "the passages have all words");
}

}  // namespace lamina::fuzz
