#include "text/grammar/vocabulary.h"

#include <algorithm>
#include <numeric>

#include "text/grammar/matching/token_index.h"

namespace lamina::grammar {

Vocabulary::Vocabulary(std::vector<Entry> entries) : entries_(std::move(entries)), sorted_(entries_.size()) {
  std::iota(sorted_.begin(), sorted_.end(), 0);
  // Of equal spellings the highest id comes first, since tokens for single bytes are a fallback with low ids.
  std::sort(sorted_.begin(), sorted_.end(), [&](Token a, Token b) {
    const int order = entries_[a].bytes.compare(entries_[b].bytes);
    return order != 0 ? order < 0 : std::pair(entries_[a].role, a) > std::pair(entries_[b].role, b);
  });
  index_ = std::make_unique<const TokenIndex>(*this, sorted_);
}

Vocabulary::~Vocabulary() = default;

std::optional<Token> Vocabulary::find(std::string_view bytes) const {
  const auto found =
      std::partition_point(sorted_.begin(), sorted_.end(), [&](Token t) { return entries_[t].bytes < bytes; });
  if (bytes.empty() || found == sorted_.end() || entries_[*found].bytes != bytes) return std::nullopt;
  return *found;
}

}  // namespace lamina::grammar
