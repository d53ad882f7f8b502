#include "text/tokenizer/added_tokens.h"

#include <algorithm>

#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

// GGUF has no keys for tokens that swallow white space, so the two kinds of model that need them are known by name.
std::vector<Token> usual_left_strips(const Metadata& metadata, const Vocabulary& vocabulary) {
  const std::string rule = metadata.text("tokenizer.ggml.pre").value_or("");
  if (rule != "modern-bert" && rule != "roberta-bpe" && !rule.starts_with("jina-v2-")) return {};
  const auto mask = vocabulary.read_id(metadata, "tokenizer.ggml.mask_token_id");
  return mask ? std::vector{*mask} : std::vector<Token>();
}

std::vector<Token> usual_right_strips(const Metadata& metadata, const Vocabulary& vocabulary) {
  std::string name;
  for (const char letter : metadata.text("general.name").value_or("")) {
    if (letter != '-' && letter != ' ') name += letter >= 'A' && letter <= 'Z' ? char(letter - 'A' + 'a') : letter;
  }
  if (!name.starts_with("phi3") && name.find("/phi3") == std::string::npos) return {};
  std::vector<Token> tokens;
  for (Token token = 0; vocabulary.contains(token); ++token) {
    const std::string_view text = vocabulary.piece(token);
    if (text == "</s>" || (text.starts_with("<|") && text != "<|endoftext|>")) tokens.push_back(token);
  }
  return tokens;
}

// How far a marker that starts at `begin` may reach without touching a plain range.
size_t marker_limit(std::span<const ByteRange> plain, size_t begin) {
  auto next = std::partition_point(plain.begin(), plain.end(), [&](ByteRange range) { return range.end <= begin; });
  next = std::find_if(next, plain.end(), [](ByteRange range) { return range.begin < range.end; });
  return next == plain.end() ? SIZE_MAX : next->begin;
}

}  // namespace

AddedTokens::AddedTokens(const Metadata& metadata, const std::vector<std::string>& stored, const Vocabulary& vocabulary)
    : vocabulary_(vocabulary),
      strips_left_(vocabulary.read_ids(metadata, "tokenizer.lamina.lstrip_token_ids")
                       .value_or(usual_left_strips(metadata, vocabulary))),
      strips_right_(vocabulary.read_ids(metadata, "tokenizer.lamina.rstrip_token_ids")
                        .value_or(usual_right_strips(metadata, vocabulary))) {
  std::sort(strips_left_.begin(), strips_left_.end());
  std::sort(strips_right_.begin(), strips_right_.end());
  for (Token token = 0; vocabulary.contains(token); ++token) {
    const TokenKind kind = vocabulary.kind(token);
    const bool added = kind == TokenKind::kControl || kind == TokenKind::kTag || kind == TokenKind::kAddedWord;
    if (added && !stored[token].empty()) insert(stored[token], token);
  }
}

uint32_t AddedTokens::child(uint32_t parent, char byte) const {
  uint32_t node = nodes_[parent].child;
  while (node != 0 && nodes_[node].byte != byte) node = nodes_[node].sibling;
  return node;
}

void AddedTokens::insert(std::string_view text, Token token) {
  first_bytes_.set(static_cast<unsigned char>(text[0]));
  uint32_t node = 0;
  for (const char byte : text) {
    if (child(node, byte) == 0) {
      nodes_.push_back({.sibling = nodes_[node].child, .byte = byte});
      nodes_[node].child = nodes_.size() - 1;
    }
    node = child(node, byte);
  }
  if (nodes_[node].token == kNoToken) nodes_[node].token = token;
}

std::optional<AddedTokens::Match> AddedTokens::longest_at(std::string_view text, size_t begin,
                                                          const EncodeOptions& options) const {
  std::optional<Match> longest;
  uint32_t node = 0;
  for (size_t end = begin + 1; end <= text.size() && (node = child(node, text[end - 1])) != 0; ++end) {
    const Token token = nodes_[node].token;
    if (token == kNoToken) continue;
    const TokenKind kind = vocabulary_.kind(token);
    if (kind == TokenKind::kControl && !options.parse_special) continue;
    if (kind == TokenKind::kAddedWord || end <= marker_limit(options.plain, begin)) longest = {token, {begin, end}};
  }
  return longest;
}

std::optional<AddedTokens::Match> AddedTokens::find(std::string_view text, size_t from,
                                                    const EncodeOptions& options) const {
  for (size_t at = from; at < text.size(); ++at) {
    if (!first_bytes_[static_cast<unsigned char>(text[at])]) continue;
    auto match = longest_at(text, at, options);
    if (!match) continue;
    if (std::binary_search(strips_left_.begin(), strips_left_.end(), match->token)) {
      match->range.begin -= trailing_space(text.substr(from, at - from));
    }
    if (std::binary_search(strips_right_.begin(), strips_right_.end(), match->token)) {
      match->range.end += leading_space(text.substr(match->range.end));
    }
    return match;
  }
  return {};
}

}  // namespace lamina::tokenizer
