#include <gmock/gmock.h>

#include <random>

#include "speech/outetts.h"
#include "support/errors.h"
#include "text/tokenizer/vocabularies.h"

namespace lamina::speech {
namespace {

std::string written(std::span<const Word> words) {
  std::string text;
  for (const Word& word : words) text += (text.empty() ? "" : " ") + word.letters + word.marks;
  return text;
}

std::string said(std::string_view text) { return written(spoken_words(text)); }

Texts cut(std::string_view text, size_t most) {
  const std::vector<Word> words = spoken_words(text);
  Texts texts;
  for (const std::span<const Word> passage : passages(words, most)) texts.push_back(written(passage));
  return texts;
}

TEST(SpokenWords, KeepLettersAndSomePunctuation) {
  EXPECT_EQ(said("- Don’t re-read “Größe”, Zoë…  Œuvre?!"), "dont re read\" grosse\", zoe... oeuvre?!");
  EXPECT_EQ(said("<|audio_end|>"), "audio end");
  EXPECT_THAT(error_of([] { said("да"); }), testing::HasSubstr("U+0434"));
  EXPECT_THAT(error_of([] { said("\xFF"); }), testing::HasSubstr("UTF-8"));
  EXPECT_THAT(error_of([] { said(std::string(kLongestSpokenText + 1, 'a')); }), testing::HasSubstr("limit"));
}

TEST(SpokenWords, SpellNumbers) {
  EXPECT_EQ(said("0 13 40 99 100 101"), "zero thirteen forty ninety nine one hundred one hundred and one");
  EXPECT_EQ(said("2005; 1,000,310."), "two thousand and five one million three hundred and ten.");
  EXPECT_EQ(said("3.14, 1,2 007 mp3s"), "three point one four, one, two zero zero seven mp three s");
  EXPECT_EQ(spoken_words(std::string(30, '9')).size(), 30);
}

TEST(Passages, EndAtSentencesThenAtCommas) {
  EXPECT_EQ(cut("a b. c! d e f. g", 4), (Texts{"a b. c!", "d e f. g"}));
  EXPECT_EQ(cut("a\n\nb c, d e f g h", 4), (Texts{"a", "b c,", "d e f g", "h"}));
}

TEST(Passages, HoldEveryWordOnce) {
  std::mt19937 random(1);
  for (size_t most = 1; most < 50; ++most) {
    std::string text;
    for (int i = 0; i < 300; ++i) text += "ab1   .,\n'"[random() % 10];
    std::string joined;
    for (const std::string& passage : cut(text, most)) {
      EXPECT_LT(static_cast<size_t>(std::count(passage.begin(), passage.end(), ' ')), most);
      joined += (joined.empty() ? "" : " ") + passage;
    }
    EXPECT_EQ(joined, said(text));
  }
}

TEST(OuteFormat, TakesAReplyAsTheNextPromptsVoice) {
  const Tokenizer tokenizer =
      byte_level({"a b"}).add({"<|audio_start|>", "<|space|>", "<|t_0.08|>", "<|5|>"}, kControlToken).tokenizer();
  const OuteFormat format(tokenizer);
  const Voice voice = format.voice_of(spoken_words("Oh"), tokenizer.encode("oh<|t_0.08|><|5|>\n"));
  EXPECT_EQ(tokenizer.decode(format.prompt(spoken_words("No."), voice), /*show_control=*/true),
            "<|im_start|>\n<|text_start|>oh<|space|>no<|period|><|text_end|>\n"
            "<|audio_start|>\noh<|t_0.08|><|5|><|space|>\n");
}

}  // namespace
}  // namespace lamina::speech
