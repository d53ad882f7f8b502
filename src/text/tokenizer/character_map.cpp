#include "text/tokenizer/character_map.h"

#include <algorithm>

#include "base/error.h"

namespace lamina::tokenizer {
namespace {

// For both sides of a rule. It keeps the time linear even if the trie has a cycle. NFKC's longest side has 33 bytes.
constexpr size_t kLongestRule = 128;

[[noreturn]] void fail_on(std::string_view fault) {
  fail("tokenizer.ggml.precompiled_charsmap {}; the file is damaged", fault);
}

uint32_t word_at(std::span<const int64_t> bytes, size_t at) {
  uint32_t word = 0;
  for (size_t i = 0; i < 4; ++i) word |= uint32_t{static_cast<uint8_t>(bytes[at + i])} << (8 * i);
  return word;
}

}  // namespace

CharacterMap::CharacterMap(std::span<const int64_t> bytes) {
  if (std::any_of(bytes.begin(), bytes.end(), [](int64_t byte) { return byte < INT8_MIN || byte > UINT8_MAX; })) {
    fail_on("is not a list of bytes");
  }
  const size_t size = bytes.size() < 4 ? 0 : word_at(bytes, 0);
  if (size == 0 || size % 4 != 0 || size > bytes.size() - 4) fail_on("gives a wrong size for its trie");
  for (size_t at = 4; at <= size; at += 4) cells_.push_back({word_at(bytes, at)});
  for (const int64_t byte : bytes.subspan(4 + size)) replacements_ += static_cast<char>(byte);
  check();
}

// After this, every value that `find` can reach starts a short replacement.
void CharacterMap::check() const {
  for (size_t index = 0; index < cells_.size(); ++index) {
    if (!cells_[index].has_value()) continue;
    const size_t holder = index ^ cells_[index].offset();
    if (holder >= cells_.size() || cells_[holder].value() >= replacements_.size()) fail_on("points past its end");
    if (std::string_view(replacements_).substr(cells_[holder].value(), kLongestRule + 1).find('\0') > kLongestRule) {
      fail_on(fmt::format("has a replacement that does not end within {} bytes", kLongestRule));
    }
  }
}

std::optional<CharacterMap::Rule> CharacterMap::find(std::string_view text, Prefer prefer) const {
  std::optional<Rule> rule;
  size_t children = cells_[0].offset();
  for (size_t size = 1; size <= std::min(text.size(), kLongestRule); ++size) {
    const auto byte = static_cast<unsigned char>(text[size - 1]);
    const size_t index = children ^ byte;
    if (byte == 0 || index >= cells_.size() || !cells_[index].has_label(byte)) break;
    children = index ^ cells_[index].offset();
    if (!cells_[index].has_value()) continue;
    rule = {size, &replacements_[cells_[children].value()]};
    if (prefer == Prefer::kShortest) break;
  }
  return rule;
}

}  // namespace lamina::tokenizer
