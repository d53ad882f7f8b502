#include "text/grammar/regular/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace lamina::grammar {

Characters::Characters(std::vector<Range> ranges) {
  constexpr Range kSurrogates{0xD800, 0xDFFF};
  std::sort(ranges.begin(), ranges.end());
  const auto append = [&](char32_t first, char32_t last) {
    if (first > last) return;
    if (ranges_.empty() || first > ranges_.back().last + 1) ranges_.push_back({first, last});
    ranges_.back().last = std::max(ranges_.back().last, last);
  };
  for (const auto [first, last] : ranges) append(first, std::min<char32_t>(last, kSurrogates.first - 1));
  for (const auto [first, last] : ranges) {
    append(std::max<char32_t>(first, kSurrogates.last + 1), std::min(last, kLastCharacter));
  }
}

Characters Characters::of(std::u32string_view members) {
  std::vector<Range> ranges;
  for (const char32_t member : members) ranges.push_back({member, member});
  return Characters(std::move(ranges));
}

bool Characters::contains(char32_t character) const {
  const auto found = std::partition_point(ranges_.begin(), ranges_.end(), [&](Range r) { return r.last < character; });
  return found != ranges_.end() && found->first <= character;
}

Characters Characters::operator~() const {
  std::vector<Range> gaps;
  char32_t next = 0;
  for (const auto [first, last] : ranges_) {
    if (first > next) gaps.push_back({next, first - 1});
    next = last + 1;
  }
  gaps.push_back({next, kLastCharacter});
  return Characters(std::move(gaps));
}

Characters Characters::operator|(const Characters& other) const {
  std::vector<Range> both = ranges_;
  both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
  return Characters(std::move(both));
}

std::u32string decode_utf8(std::string_view text) {
  std::u32string characters;
  for (size_t at = 0; at < text.size();) {
    utf8proc_int32_t character = 0;
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data() + at);
    const auto length = utf8proc_iterate(bytes, text.size() - at, &character);
    if (length <= 0) fail("the text is not valid UTF-8 at byte {}; save it as UTF-8", at);
    characters += static_cast<char32_t>(character);
    at += length;
  }
  return characters;
}

std::string encode_utf8(std::u32string_view text) {
  std::string bytes;
  for (const char32_t character : text) {
    std::array<utf8proc_uint8_t, 4> buffer{};
    bytes.append(buffer.begin(), buffer.begin() + utf8proc_encode_char(character, buffer.data()));
  }
  return bytes;
}

}  // namespace lamina::grammar
