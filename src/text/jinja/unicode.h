#pragma once

#include <string>
#include <string_view>

// Characters as Python sees them. A character is a byte and the continuation bytes after it, so broken UTF-8 passes
// through unchanged.
namespace lamina::jinja {

inline constexpr size_t kAbsent = std::string_view::npos;

size_t next_character(std::string_view text, size_t offset);
size_t previous_character(std::string_view text, size_t offset);
size_t count_characters(std::string_view text);
// The offset after the first `count` characters, or the size.
size_t skip_characters(std::string_view text, size_t count);

char32_t code_at(std::string_view text, size_t offset);  // U+FFFD for broken UTF-8
std::string encode(char32_t code);

bool is_space(char32_t code);
bool is_line_break(char32_t code);
bool is_printable(char32_t code);
bool is_letter(char32_t code);
bool is_digit(char32_t code);
bool is_upper(char32_t code);
bool is_lower(char32_t code);

std::string to_upper(char32_t code);
std::string to_lower(char32_t code);

// Where the white space that starts at `offset` ends, and where the white space at the end starts.
size_t skip_space(std::string_view text, size_t offset = 0);
size_t trailing_space(std::string_view text);

}  // namespace lamina::jinja
