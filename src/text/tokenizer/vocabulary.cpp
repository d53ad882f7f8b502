#include "text/tokenizer/vocabulary.h"

#include <bit>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace lamina::tokenizer {
namespace {

constexpr size_t kLongestToken = 4096;
constexpr size_t kMostBytes = size_t{256} << 20;

uint32_t hash_of(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

}  // namespace

std::optional<unsigned char> spelled_byte(std::string_view stored) {
  if (stored.size() != 6 || !stored.starts_with("<0x") || !stored.ends_with('>')) return {};
  unsigned char byte = 0;
  if (std::from_chars(&stored[3], &stored[5], byte, 16).ptr != &stored[5]) return {};
  return byte;
}

Vocabulary::Vocabulary(const std::vector<std::string>& stored, std::vector<TokenKind> kinds, Spelling spelling)
    : kinds_(std::move(kinds)), slots_(std::bit_ceil(2 * stored.size() + 1)) {
  fallbacks_.fill(kNoToken);
  starts_.reserve(size() + 1);
  starts_.push_back(0);
  for (Token token = 0; contains(token); ++token) {
    const std::string& text = stored[token];
    if (text.size() > kLongestToken) fail("token {} has {} bytes; the limit is {}", token, text.size(), kLongestToken);
    if (kind(token) == TokenKind::kByte) {
      const auto byte = spelled_byte(text);
      if (!byte) fail("token {} is marked as a byte, but is {} and not <0xNN>", token, quote(text));
      fallbacks_[*byte] = token;
      bytes_ += static_cast<char>(*byte);
    } else if (kind(token) == TokenKind::kControl) {
      bytes_ += text;
    } else if (kind(token) != TokenKind::kUnused) {
      spelling(text, kind(token), bytes_);
    }
    if (bytes_.size() > kMostBytes) fail("the vocabulary's text passes the limit of {} MiB", kMostBytes >> 20);
    starts_.push_back(bytes_.size());
  }
  index(TokenKind::kNormal);
  index(TokenKind::kAddedWord);
}

void Vocabulary::index(TokenKind wanted) {
  for (Token token = 0; contains(token); ++token) {
    if (kind(token) != wanted || piece(token).empty()) continue;
    const uint32_t hash = hash_of(piece(token));
    Slot& slot = slots_[slot_of(piece(token), hash)];
    if (slot.token == kNoToken) slot = {hash, token};
  }
}

size_t Vocabulary::slot_of(std::string_view bytes, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots_[at];
    if (slot.token == kNoToken || (slot.hash == hash && piece(slot.token) == bytes)) return at;
  }
}

Token Vocabulary::find(std::string_view bytes) const { return slots_[slot_of(bytes, hash_of(bytes))].token; }

std::optional<Token> Vocabulary::read_id(const Metadata& metadata, std::string_view key) const {
  const auto id = metadata.integer(key);
  if (!id || *id == -1 || *id == UINT32_MAX) return {};  // both are how writers say "none"
  return read_ids(metadata, key)->front();
}

std::optional<std::vector<Token>> Vocabulary::read_ids(const Metadata& metadata, std::string_view key) const {
  const auto ids = metadata.integers(key);
  if (!ids) return {};
  for (const int64_t id : *ids) {
    if (!contains(id)) fail("{} names token {}, but there are {} tokens; the file is damaged", key, id, size());
  }
  return std::vector<Token>(ids->begin(), ids->end());
}

std::vector<double> Vocabulary::read_scores(const Metadata& metadata) const {
  auto scores = metadata.numbers("tokenizer.ggml.scores");
  if (!scores) fail("tokenizer.ggml.scores is missing; convert the model again");
  if (scores->size() != size()) {
    fail("tokenizer.ggml.scores has {} entries for {} tokens; the file is damaged", scores->size(), size());
  }
  for (Token token = 0; contains(token); ++token) {
    if (std::isnan((*scores)[token])) fail("the score of token {} is not a number; the file is damaged", token);
  }
  return std::move(*scores);
}

Token Vocabulary::read_unknown(const Metadata& metadata, Token usual) const {
  return read_id(metadata, "tokenizer.ggml.unknown_token_id").value_or(is_control(usual) ? usual : kNoToken);
}

}  // namespace lamina::tokenizer
