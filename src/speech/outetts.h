#pragma once

#include <map>
#include <optional>

#include "speech/speaker.h"
#include "text/tokenizer/tokenizer.h"

namespace lamina::speech {

// Words and their sound, in a model's markup. A prompt that begins with them is continued in the same voice.
struct Voice {
  std::string text;
  std::string audio;
};

// The prompts of OuteTTS 0.2 and 0.3. A prompt lists words; the reply repeats each, with its duration and its codes.
class OuteFormat {
 public:
  // The vocabulary tells the versions apart, and any other is an Error. The tokenizer outlives the format.
  explicit OuteFormat(const Tokenizer& tokenizer);

  Voice voice_of(const Speaker& speaker) const;
  // `reply` is what the model made of `words`, without the token that ends it.
  Voice voice_of(std::span<const Word> words, std::span<const Token> reply) const;

  std::vector<Token> prompt(std::span<const Word> words, const std::optional<Voice>& voice) const;

  // The vocoder's code for each token that stands for one.
  const std::map<Token, Token>& codes() const { return codes_; }
  bool ends_audio(Token token) const;

 private:
  std::string known(std::string marker) const;
  std::string spell(const Word& word) const;
  std::string spell(std::span<const Word> words) const;
  std::string_view separator() const { return has_punctuation_ ? "<|space|>" : "<|text_sep|>"; }

  const Tokenizer& tokenizer_;
  std::map<std::string, Token, std::less<>> markers_;
  std::map<Token, Token> codes_;
  bool has_punctuation_;  // from 0.3 on
};

}  // namespace lamina::speech
