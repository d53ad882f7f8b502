#include "text/jinja/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace lamina::jinja {
namespace {

bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

bool has_category(char32_t code, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(code));
  return first <= category && category <= last;
}

}  // namespace

size_t next_character(std::string_view text, size_t offset) {
  ++offset;
  while (offset < text.size() && is_continuation(text[offset])) ++offset;
  return offset;
}

size_t previous_character(std::string_view text, size_t offset) {
  --offset;
  while (offset > 0 && is_continuation(text[offset])) --offset;
  return offset;
}

size_t count_characters(std::string_view text) {
  return text.empty() ? 0 : text.size() - std::count_if(text.begin() + 1, text.end(), is_continuation);
}

size_t skip_characters(std::string_view text, size_t count) {
  size_t offset = 0;
  for (; count > 0 && offset < text.size(); --count) offset = next_character(text, offset);
  return offset;
}

char32_t code_at(std::string_view text, size_t offset) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data()) + offset;
  int32_t code = *bytes;
  return code < 0x80 || utf8proc_iterate(bytes, std::ssize(text) - offset, &code) > 0 ? code : 0xFFFD;
}

std::string encode(char32_t code) {
  std::array<uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(static_cast<int32_t>(code), bytes.data())};
}

bool is_line_break(char32_t code) {
  return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 || code == 0x2028 ||
         code == 0x2029;
}

bool is_space(char32_t code) {
  return is_line_break(code) || code == '\t' || code == 0x1F ||
         has_category(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZS);
}

bool is_printable(char32_t code) {
  return code == ' ' || has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_SO);
}

bool is_letter(char32_t code) { return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO); }
bool is_digit(char32_t code) { return has_category(code, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_ND); }
bool is_upper(char32_t code) { return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LU); }
bool is_lower(char32_t code) { return has_category(code, UTF8PROC_CATEGORY_LL, UTF8PROC_CATEGORY_LL); }

std::string to_upper(char32_t code) {
  // Folding expands the small letters whose capital is several letters, such as ß and ﬁ.
  std::array<int32_t, 4> folded{};
  const auto letter = static_cast<int32_t>(code);
  const auto count = utf8proc_decompose_char(letter, folded.data(), folded.size(), UTF8PROC_CASEFOLD, nullptr);
  if (count < 2 || !is_lower(code)) return encode(utf8proc_toupper(letter));
  std::string result;
  for (int i = 0; i < count; ++i) result += encode(utf8proc_toupper(folded.at(i)));
  return result;
}

std::string to_lower(char32_t code) {
  return code == U'İ' ? "i\u0307" : encode(utf8proc_tolower(static_cast<int32_t>(code)));
}

size_t skip_space(std::string_view text, size_t offset) {
  while (offset < text.size() && is_space(code_at(text, offset))) offset = next_character(text, offset);
  return offset;
}

size_t trailing_space(std::string_view text) {
  size_t end = text.size();
  while (end > 0 && is_space(code_at(text, previous_character(text, end)))) end = previous_character(text, end);
  return end;
}

}  // namespace lamina::jinja
