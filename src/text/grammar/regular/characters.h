#pragma once

#include <compare>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lamina::grammar {

inline constexpr char32_t kLastCharacter = 0x10FFFF;

// A set of Unicode characters. It never holds a surrogate, as UTF-8 has none.
class Characters {
 public:
  struct Range {
    char32_t first;
    char32_t last;
    auto operator<=>(const Range&) const = default;
  };

  Characters() = default;
  explicit Characters(std::vector<Range> ranges);
  Characters(std::initializer_list<Range> ranges) : Characters(std::vector(ranges)) {}

  static Characters all() { return {{0, kLastCharacter}}; }
  static Characters of(std::u32string_view members);

  std::span<const Range> ranges() const { return ranges_; }
  bool empty() const { return ranges_.empty(); }
  bool contains(char32_t character) const;

  Characters operator~() const;
  Characters operator|(const Characters& other) const;
  Characters operator&(const Characters& other) const { return ~(~*this | ~other); }
  auto operator<=>(const Characters&) const = default;

 private:
  std::vector<Range> ranges_;  // sorted, with gaps between them
};

// An Error unless the text is valid UTF-8.
std::u32string decode_utf8(std::string_view text);
std::string encode_utf8(std::u32string_view text);

}  // namespace lamina::grammar
