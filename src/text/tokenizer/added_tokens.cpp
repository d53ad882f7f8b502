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

Trie added_trie(const std::vector<std::string>& stored, const Vocabulary& vocabulary) {
  std::vector<Trie::Entry> entries;
  for (Token token = 0; vocabulary.contains(token); ++token) {
    const TokenKind kind = vocabulary.kind(token);
    if (kind == TokenKind::kControl || kind == TokenKind::kTag || kind == TokenKind::kAddedWord) {
      entries.push_back({stored[token], token});
    }
  }
  return Trie(std::move(entries));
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
      trie_(added_trie(stored, vocabulary)),
      strips_left_(vocabulary.read_ids(metadata, "tokenizer.lamina.lstrip_token_ids")
                       .value_or(usual_left_strips(metadata, vocabulary))),
      strips_right_(vocabulary.read_ids(metadata, "tokenizer.lamina.rstrip_token_ids")
                        .value_or(usual_right_strips(metadata, vocabulary))) {
  std::sort(strips_left_.begin(), strips_left_.end());
  std::sort(strips_right_.begin(), strips_right_.end());
}

std::optional<AddedTokens::Match> AddedTokens::longest_at(std::string_view text, size_t begin,
                                                          const EncodeOptions& options) const {
  std::optional<Match> longest;
  trie_.for_each_prefix(text.substr(begin), [&](Token token, size_t size) {
    const size_t end = begin + size;
    const TokenKind kind = vocabulary_.kind(token);
    if (kind == TokenKind::kControl && !options.parse_special) return;
    if (kind == TokenKind::kAddedWord || end <= marker_limit(options.plain, begin)) longest = {token, {begin, end}};
  });
  return longest;
}

std::optional<AddedTokens::Match> AddedTokens::find(std::string_view text, size_t from,
                                                    const EncodeOptions& options) const {
  for (size_t at = from; at < text.size(); ++at) {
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
