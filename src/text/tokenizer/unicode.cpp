#include "text/tokenizer/unicode.h"

#include <utf8proc.h>

#include <array>

namespace lamina::tokenizer {

// utf8proc_iterate cannot tell a character that is cut off from a wrong one, which a stream must know.
Character first_wide_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0xC2 || lead > 0xF4) return {};
  const size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and codes past U+10FFFF.
  unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  char32_t code = lead & (0x7F >> size);
  for (size_t i = 1; i < size; ++i) {
    if (i == text.size()) return {kReplacement, i, Character::kIncomplete};
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte < lowest || byte > highest) return {kReplacement, i, Character::kInvalid};
    code = code << 6 | (byte & 0x3F);
    lowest = 0x80;
    highest = 0xBF;
  }
  return {code, size, Character::kValid};
}

size_t grapheme_size(std::string_view text) {
  Character last = first_character(text);
  size_t size = last.size;
  for (utf8proc_int32_t state = 0; size < text.size(); size += last.size) {
    const auto before = static_cast<utf8proc_int32_t>(last.code);
    last = first_character(text.substr(size));
    if (utf8proc_grapheme_break_stateful(before, static_cast<utf8proc_int32_t>(last.code), &state)) break;
  }
  return size;
}

void append_character(char32_t code, std::string& text) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

void append_decomposition(char32_t code, std::u32string& codes) {
  std::array<utf8proc_int32_t, 4> parts{};  // no canonical decomposition is longer
  const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts.data(), parts.size(),
                                             UTF8PROC_DECOMPOSE, nullptr);
  for (utf8proc_ssize_t i = 0; i < count; ++i) codes.push_back(parts.at(i));
}

bool is_space(char32_t code) {
  if (code <= 0x85) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85;
  const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

size_t leading_space(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    const Character character = first_character(text.substr(size));
    if (!is_space(character.code)) break;
    size += character.size;
  }
  return size;
}

size_t trailing_space(std::string_view text) {
  size_t kept = 0;
  for (size_t at = 0; at < text.size();) {
    const Character character = first_character(text.substr(at));
    at += character.size;
    if (!is_space(character.code)) kept = at;
  }
  return text.size() - kept;
}

}  // namespace lamina::tokenizer
