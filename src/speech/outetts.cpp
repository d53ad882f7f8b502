#include "speech/outetts.h"

#include <charconv>

#include "base/error.h"

namespace lamina::speech {
namespace {

std::string_view marker_of(char mark) {
  switch (mark) {
    case '.': return "<|period|>";
    case '!': return "<|exclamation_mark|>";
    case '?': return "<|question_mark|>";
    case ',': return "<|comma|>";
    default: return "<|double_quote|>";
  }
}

}  // namespace

OuteFormat::OuteFormat(const Tokenizer& tokenizer) : tokenizer_(tokenizer) {
  for (Token token = 0; static_cast<size_t>(token) < tokenizer.size(); ++token) {
    const std::string_view piece = tokenizer.piece(token);
    if (!piece.starts_with("<|") || !piece.ends_with("|>")) continue;
    markers_.emplace(piece, token);
    Token code = -1;
    if (std::from_chars(&piece[2], piece.end(), code).ptr == piece.end() - 2 && code >= 0) codes_.emplace(token, code);
  }
  has_punctuation_ = markers_.contains("<|space|>");
  if (codes_.empty() || !markers_.contains("<|audio_start|>") || !markers_.contains(separator())) {
    fail("the model has no tokens for WavTokenizer's codes; speech needs OuteTTS 0.2 or 0.3");
  }
}

Voice OuteFormat::voice_of(const Speaker& speaker) const {
  Voice voice{.text = spell(speaker.words)};
  for (size_t index = 0; index < speaker.words.size(); ++index) {
    const Speaker::Sound& sound = speaker.sounds[index];
    std::string codes;
    for (const Token code : sound.codes) codes += known(fmt::format("<|{}|>", code));
    if (index > 0) voice.audio += has_punctuation_ ? "<|space|>\n" : "\n";
    voice.audio += spell(speaker.words[index]) + known(fmt::format("<|t_{:.2f}|>", sound.seconds));
    voice.audio += has_punctuation_ ? codes : "<|code_start|>" + codes + "<|code_end|>";
  }
  return voice;
}

Voice OuteFormat::voice_of(std::span<const Word> words, std::span<const Token> reply) const {
  Voice voice{.text = spell(words), .audio = tokenizer_.decode(reply, /*show_control=*/true)};
  if (voice.audio.ends_with('\n')) voice.audio.pop_back();
  return voice;
}

std::vector<Token> OuteFormat::prompt(std::span<const Word> words, const std::optional<Voice>& voice) const {
  std::string text = "<|im_start|>\n<|text_start|>";
  if (voice) text.append(voice->text).append(separator());
  text += spell(words) + "<|text_end|>\n<|audio_start|>\n";
  if (voice) text += voice->audio + (has_punctuation_ ? "<|space|>\n" : "");
  return tokenizer_.encode(text);
}

bool OuteFormat::ends_audio(Token token) const {
  return tokenizer_.piece(token) == "<|audio_end|>" || tokenizer_.ends_generation(token);
}

std::string OuteFormat::known(std::string marker) const {
  if (!markers_.contains(marker)) fail("the model has no token {}; use a speaker that was made for it", quote(marker));
  return marker;
}

std::string OuteFormat::spell(const Word& word) const {
  std::string text = word.letters;
  if (!has_punctuation_) return text;
  for (const char mark : word.marks) text += marker_of(mark);
  return text;
}

std::string OuteFormat::spell(std::span<const Word> words) const {
  std::string text;
  for (const Word& word : words) text.append(text.empty() ? "" : separator()).append(spell(word));
  return text;
}

}  // namespace lamina::speech
