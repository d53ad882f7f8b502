#include "text/tokenizer/merger.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

constexpr uint32_t kNever = UINT32_MAX;

// Falls as the score rises, and is never kNever.
uint32_t rank_of(float score) {
  const auto bits = std::bit_cast<uint32_t>(score + 0.0f);  // the sum turns -0 into 0
  return score < 0 ? bits : INT32_MAX - bits;
}

}  // namespace

Merger::Merger(const Vocabulary& vocabulary, Unit unit, Token unknown)
    : vocabulary_(vocabulary),
      unit_(unit),
      unknown_(unknown),
      ranks_(vocabulary.start(static_cast<Token>(vocabulary.size())), kNever),
      whole_(vocabulary.size()) {}

void Merger::rank_by_merges(const std::vector<std::string>& merges, Spelling spelling) {
  std::string joined;
  for (size_t rank = 0; rank < merges.size(); ++rank) {
    const std::string_view merge = merges[rank];
    const size_t space = merge.find(' ', 1);
    if (space == std::string_view::npos) fail("merge {} is {}, not two tokens and a space", rank, quote(merge));
    joined.clear();
    spelling(merge.substr(0, space), TokenKind::kNormal, joined);
    const size_t cut = joined.size();
    spelling(merge.substr(space + 1), TokenKind::kNormal, joined);
    const Token token = vocabulary_.find(joined);
    if (token != kNoToken && cut < joined.size()) ranks_[vocabulary_.start(token) + cut] = rank;
  }
}

void Merger::rank_by_scores(std::span<const double> scores) {
  if (scores.size() != vocabulary_.size()) {
    fail("tokenizer.ggml.scores has {} entries for {} tokens; the file is damaged", scores.size(), vocabulary_.size());
  }
  for (Token token = 0; vocabulary_.contains(token); ++token) {
    if (std::isnan(scores[token])) fail("the score of token {} is not a number; the file is damaged", token);
    std::fill_n(ranks_.data() + vocabulary_.start(token), vocabulary_.piece(token).size(),
                rank_of(static_cast<float>(scores[token])));
  }
}

void Merger::prefer_whole_words() {
  for (auto& whole : whole_) whole.store(true, std::memory_order_relaxed);
}

void Merger::encode(std::string_view word, size_t offset, Workspace& workspace, Encoding& out) const {
  const Token whole = vocabulary_.find(word);
  if (whole != kNoToken && whole_[whole].load(std::memory_order_relaxed)) {
    emit(whole, offset + word.size(), out);
    return;
  }
  merge(word, workspace);
  for (size_t at = 0; at < word.size(); at = workspace.symbols[at].next) {
    const std::string_view symbol = word.substr(at, workspace.symbols[at].next - at);
    const Token token = vocabulary_.find(symbol);
    if (token == kNoToken) {
      emit_unknown(symbol, offset + at, out);
      continue;
    }
    emit(token, offset + at + symbol.size(), out);
    if (token == whole) whole_[whole].store(true, std::memory_order_relaxed);
  }
}

void Merger::merge(std::string_view word, Workspace& workspace) const {
  auto& [symbols, queue] = workspace;
  symbols.resize(word.size());
  for (uint32_t at = 0, previous = 0; at < word.size(); previous = at, at = symbols[at].next) {
    const uint32_t size = unit_ == Unit::kByte ? 1 : first_character(word.substr(at)).size;
    symbols[at] = {previous, at + size, kNever};
    if (at > 0) rank_pair(word, previous, workspace);
  }
  while (!queue.empty()) {
    std::pop_heap(queue.begin(), queue.end(), std::greater());
    const auto rank = static_cast<uint32_t>(queue.back() >> 32);
    const auto at = static_cast<uint32_t>(queue.back());
    queue.pop_back();
    auto& left = symbols[at];
    if (left.rank != rank) continue;  // one of the two has been joined to another since
    auto& right = symbols[left.next];
    left.next = right.next;
    left.rank = right.rank = kNever;
    if (left.next < word.size()) {
      symbols[left.next].previous = at;
      rank_pair(word, at, workspace);
    }
    if (at > 0) rank_pair(word, left.previous, workspace);
  }
}

void Merger::rank_pair(std::string_view word, uint32_t left, Workspace& workspace) const {
  auto& [symbols, queue] = workspace;
  const uint32_t right = symbols[left].next;
  const Token token = vocabulary_.find(word.substr(left, symbols[right].next - left));
  const uint32_t rank = token == kNoToken ? kNever : ranks_[vocabulary_.start(token) + (right - left)];
  symbols[left].rank = rank;
  if (rank == kNever) return;
  queue.push_back(uint64_t{rank} << 32 | left);
  std::push_heap(queue.begin(), queue.end(), std::greater());
}

void Merger::emit_unknown(std::string_view unit, size_t offset, Encoding& out) const {
  if (std::all_of(unit.begin(), unit.end(), [&](char byte) { return vocabulary_.fallback(byte) != kNoToken; })) {
    for (const char byte : unit) emit(vocabulary_.fallback(byte), ++offset, out);
  } else if (!out.tokens.empty() && out.tokens.back() == unknown_) {
    out.ends.back() = offset + unit.size();
  } else if (unknown_ != kNoToken) {
    emit(unknown_, offset + unit.size(), out);
  }
}

}  // namespace lamina::tokenizer
