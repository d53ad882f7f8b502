#include "text/tokenizer/merger.h"

#include <algorithm>
#include <bit>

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

size_t pair_before(std::string_view text, size_t at) {
  return static_cast<unsigned char>(text[at - 1]) << 8 | static_cast<unsigned char>(text[at]);
}

}  // namespace

Merger::Merger(const Vocabulary& vocabulary, Unit unit, Token unknown)
    : vocabulary_(vocabulary),
      unit_(unit),
      unknown_(unknown),
      ranks_(vocabulary.start(static_cast<Token>(vocabulary.size())), kNever),
      whole_(vocabulary.size()) {
  for (Token token = 0; unit == Unit::kCharacter && vocabulary.contains(token); ++token) {
    const std::string_view piece = vocabulary.piece(token);
    for (size_t at = 1; at < piece.size(); ++at) joinable_.set(pair_before(piece, at));
  }
}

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
  for (Token token = 0; vocabulary_.contains(token); ++token) {
    std::fill_n(ranks_.data() + vocabulary_.start(token), vocabulary_.piece(token).size(),
                rank_of(static_cast<float>(scores[token])));
  }
}

void Merger::prefer_whole_words() {
  for (auto& whole : whole_) whole.store(true, std::memory_order_relaxed);
}

void Merger::encode(std::string_view word, size_t offset, Workspace& workspace, Encoding& out) const {
  while (!word.empty()) {
    const size_t size = part_size(word);
    encode_part(word.substr(0, size), offset, workspace, out);
    word.remove_prefix(size);
    offset += size;
  }
}

// Words of characters may be whole texts. No merge crosses two bytes that no token holds side by side, so they fall
// into short, independent parts.
size_t Merger::part_size(std::string_view word) const {
  if (unit_ == Unit::kByte) return word.size();
  size_t size = first_character(word).size;
  while (size < word.size() && joinable_[pair_before(word, size)]) size += first_character(word.substr(size)).size;
  return size;
}

void Merger::encode_part(std::string_view word, size_t offset, Workspace& workspace, Encoding& out) const {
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
      emit_unknown(vocabulary_, unknown_, symbol, offset + at, out);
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

}  // namespace lamina::tokenizer
