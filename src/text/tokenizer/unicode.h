#pragma once

#include <string>
#include <string_view>

namespace lamina::tokenizer {

inline constexpr char32_t kReplacement = 0xFFFD;
inline constexpr std::string_view kSpaceMark = "\u2581";  // how SentencePiece writes a space

struct Character {
  enum State { kValid, kInvalid, kIncomplete };
  char32_t code = kReplacement;
  size_t size = 1;  // for bad bytes, Unicode's "maximal subpart": as many as could still begin a character
  State state = kInvalid;
};

Character first_wide_character(std::string_view text);

// `text` is not empty.
inline Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  return lead < 0x80 ? Character{lead, 1, Character::kValid} : first_wide_character(text);
}

// The size of the first extended grapheme cluster. `text` is not empty.
size_t grapheme_size(std::string_view text);

void append_character(char32_t code, std::string& text);
void append_decomposition(char32_t code, std::u32string& codes);

// Unicode's White_Space property.
bool is_space(char32_t code);
size_t leading_space(std::string_view text);
size_t trailing_space(std::string_view text);

}  // namespace lamina::tokenizer
