#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "text/grammar/expression.h"
#include "text/grammar/limits.h"
#include "text/grammar/regular/characters.h"

namespace lamina::grammar {

// What the parsers of GBNF and of patterns share.
class Scanner {
 public:
  static constexpr char32_t kEnd = kLastCharacter + 1;

  explicit Scanner(std::string_view text) : text_(decode_utf8(text)) {}

  size_t position() const { return position_; }
  void move_to(size_t position) { position_ = position; }
  std::u32string_view read_so_far() const { return std::u32string_view(text_).substr(0, position_); }

  char32_t peek(size_t ahead = 0) const { return position_ + ahead < text_.size() ? text_[position_ + ahead] : kEnd; }
  bool sees_one_of(std::u32string_view set) const { return set.find(peek()) != std::u32string_view::npos; }

  char32_t take() {
    if (peek() == kEnd) fail("it ends too early; close every quote and bracket");
    return text_[position_++];
  }

  bool take_if(std::u32string_view expected) {
    if (text_.compare(position_, expected.size(), expected) != 0) return false;
    position_ += expected.size();
    return true;
  }

  void expect(std::u32string_view expected) {
    if (!take_if(expected)) fail("expected {}", quote(encode_utf8(expected)));
  }

  std::optional<uint32_t> take_number() {
    std::optional<uint64_t> number;
    while (sees_one_of(U"0123456789")) {
      number = number.value_or(0) * 10 + (take() - '0');
      if (*number > kLargestCount) fail("a number may be at most {}", kLargestCount);
    }
    return number;
  }

  char32_t take_hexadecimal(size_t digits) {
    constexpr std::u32string_view kDigits = U"0123456789abcdefABCDEF";
    char32_t value = 0;
    for (size_t i = 0; i < digits; ++i) {
      if (!sees_one_of(kDigits)) fail("expected {} hexadecimal digits", digits);
      const size_t index = kDigits.find(take());
      value = value * 16 + (index < 16 ? index : index - 6);
    }
    if (value > kLastCharacter) fail("Unicode ends at 10FFFF");
    return value;
  }

 private:
  std::u32string text_;
  size_t position_ = 0;
};

}  // namespace lamina::grammar
