#pragma once

#include <functional>
#include <optional>

#include "text/jinja/value.h"

// Python's operations on strings. Each byte of a result has the origin of the byte that it was made from.
namespace lamina::jinja {

// Appends `text`, with each character for which `replacement` gives something replaced by that.
void append_mapped(TextBuilder& out, const Text& text, const std::function<std::string(char32_t)>& replacement);

// kTitle starts a word after anything without case, as str.title does; kWords only after a space, a hyphen or an
// opening bracket, as the filter does.
enum class Case { kUpper, kLower, kCapitalized, kTitle, kWords };
Text change_case(const Text& text, Case wanted, Budget& budget);
Text escape_html(const Text& text, Budget& budget);

// A byte offset, or npos.
size_t find_first(std::string_view text, std::string_view part, size_t from, Budget& budget);
size_t find_last(std::string_view text, std::string_view part, Budget& budget);

enum class Side { kLeft, kRight, kBoth };
// Where `characters` or `separator` is none, it stands for white space. A negative `most` is no limit.
Text strip(const Text& text, const Value& characters, Side side, Budget& budget);
List split(const Text& text, const Value& separator, int64_t most, Side from, Budget& budget);
List split_lines(const Text& text, bool keep_ends, Budget& budget);
List split_characters(const Text& text, Budget& budget);
Text replace(const Text& text, const Text& old, const Text& replacement, int64_t most, Budget& budget);

// `align` is '<', '>' or '^'.
Text pad(const Text& text, int64_t width, char align, const Text& fill, Budget& budget);

}  // namespace lamina::jinja
