#include "text/tokenizer/normalizer.h"

#include <utf8proc.h>

#include <algorithm>

#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

int combining_class(utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; }

// NFC leaves these alone, and none of them combines with what comes before it.
bool is_stable(char32_t code) { return code < 0x300 || (code >= 0x4E00 && code <= 0x9FFF); }

// The size of the first character with all after it that composition might join to it.
size_t cluster_size(std::string_view text) {
  const Character first = first_character(text);
  size_t size = first.size;
  while (first.state == Character::kValid && size < text.size()) {
    const Character next = first_character(text.substr(size));
    if (next.state != Character::kValid || is_stable(next.code) || text.substr(size).starts_with(kSpaceMark)) break;
    size += next.size;
  }
  return size;
}

// The marks are sorted here because utf8proc's own NFC takes quadratic time over a long run of them.
std::string composed(std::string_view cluster) {
  std::u32string parts;
  while (!cluster.empty()) {
    const Character character = first_character(cluster);
    append_decomposition(character.code, parts);
    cluster.remove_prefix(character.size);
  }
  std::vector<utf8proc_int32_t> codes(parts.begin(), parts.end());
  for (auto run = codes.begin(); run != codes.end();) {
    run = std::find_if(run, codes.end(), [](auto code) { return combining_class(code) != 0; });
    const auto end = std::find_if(run, codes.end(), [](auto code) { return combining_class(code) == 0; });
    std::stable_sort(run, end, [](auto a, auto b) { return combining_class(a) < combining_class(b); });
    run = end;
  }
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), kOptions));
  std::string text;
  for (const auto code : codes) append_character(code, text);
  return text;
}

bool needs_prefix(std::string_view source, const Normalization& normalization, bool starts_text) {
  const bool missing = !source.starts_with(' ') && !(normalization.space_marks && source.starts_with(kSpaceMark));
  return normalization.prefix == SpacePrefix::kAlways ||
         (normalization.prefix == SpacePrefix::kWhereMissing && missing) ||
         (normalization.prefix == SpacePrefix::kStartIfMissing && missing && starts_text);
}

}  // namespace

NormalizedText::NormalizedText(std::string_view source, const Normalization& normalization, bool starts_text) {
  text_.reserve(source.size() + 1);
  if (needs_prefix(source, normalization, starts_text)) append(" ", 0, 0);
  for (size_t at = 0, size = 0; at < source.size(); at += size) {
    const std::string_view rest = source.substr(at);
    if (normalization.space_marks && rest.starts_with(kSpaceMark)) {
      size = kSpaceMark.size();
      append(" ", at, at + size);
    } else if (normalization.compose) {
      const Character first = first_character(rest);
      size = cluster_size(rest);
      if (first.state != Character::kValid || (size == first.size && is_stable(first.code))) {
        text_ += rest.substr(0, size);
      } else {
        append(composed(rest.substr(0, size)), at, at + size);
      }
    } else {
      size = std::min(rest.size(), normalization.space_marks ? rest.find(kSpaceMark) : rest.size());
      text_ += rest.substr(0, size);
    }
  }
}

void NormalizedText::append(std::string_view replacement, size_t source_begin, size_t source_end) {
  text_ += replacement;
  if (replacement.size() != source_end - source_begin) anchors_.push_back({text_.size(), source_end});
}

size_t NormalizedText::source_offset(size_t offset) const {
  const auto next = std::partition_point(anchors_.begin(), anchors_.end(),
                                         [&](const Anchor& anchor) { return anchor.text <= offset; });
  const size_t source = next[-1].source + (offset - next[-1].text);
  return next == anchors_.end() ? source : std::min(source, next->source);
}

}  // namespace lamina::tokenizer
