#include "text/tokenizer/enclosure.h"

#include <algorithm>

#include "base/error.h"
#include "formats/tokenizer_types.h"

namespace lamina::tokenizer {
namespace {

std::vector<Token> list_of(std::optional<Token> token) { return token ? std::vector{*token} : std::vector<Token>(); }

std::vector<Token> added_by(const Metadata& metadata, std::string_view key, std::optional<Token> token, bool usual) {
  const auto wanted = metadata.flag(key);
  if (wanted.value_or(false) && !token) fail("{} is set, but the file names no such token; convert it again", key);
  return list_of(wanted.value_or(usual) ? token : std::nullopt);
}

void append(std::span<const Token> more, std::vector<Token>& tokens) {
  tokens.insert(tokens.end(), more.begin(), more.end());
}

}  // namespace

Enclosure::Enclosure(const Metadata& metadata, const Vocabulary& vocabulary, const Conventions& conventions,
                     const TokenRoles& roles) {
  opening_ = conventions.encloses || conventions.needs_begin
                 ? list_of(roles.begin)
                 : added_by(metadata, "tokenizer.ggml.add_bos_token", roles.begin, conventions.adds_begin);
  closing_ = conventions.encloses ? list_of(roles.end)
                                  : added_by(metadata, "tokenizer.ggml.add_eos_token", roles.end, conventions.adds_end);
  opening_ = vocabulary.read_ids(metadata, "tokenizer.lamina.opening_token_ids").value_or(opening_);
  closing_ = vocabulary.read_ids(metadata, "tokenizer.lamina.closing_token_ids").value_or(closing_);
  if (metadata.has("tokenizer.lamina.pair_token_ids")) {
    read_pair(metadata, vocabulary);
    return;
  }
  pair_ = opening_;
  pair_.push_back(kFirstText);
  append(closing_, pair_);
  if (conventions.encloses) {
    second_segment_ = pair_.size();
  } else if (metadata.flag("tokenizer.ggml.add_sep_token").value_or(!opening_.empty() && !closing_.empty())) {
    // Files of RoBERTa's kind that are older than the key need the separator too.
    append(list_of(vocabulary.read_id(metadata, "tokenizer.ggml.seperator_token_id")), pair_);
  }
  pair_.push_back(kSecondText);
  append(closing_, pair_);
}

void Enclosure::read_pair(const Metadata& metadata, const Vocabulary& vocabulary) {
  const auto ids = metadata.integers("tokenizer.lamina.pair_token_ids").value_or(std::vector<int64_t>());
  const auto count = [&](int64_t id) { return std::count(ids.begin(), ids.end(), id); };
  const auto tokens = std::count_if(ids.begin(), ids.end(), [&](int64_t id) { return vocabulary.contains(id); });
  if (!ids.empty() && (count(kFirstText) != 1 || count(kSecondText) != 1 || tokens + 2 != std::ssize(ids))) {
    fail("tokenizer.lamina.pair_token_ids should hold tokens and each text once; the file is damaged");
  }
  pair_.assign(ids.begin(), ids.end());
  second_segment_ = metadata.integer("tokenizer.lamina.second_segment").value_or(INT64_MAX);
}

void Enclosure::enclose(size_t text_size, Encoding& encoding) const {
  auto& [tokens, ends] = encoding;
  if (tokens.size() < opening_.size() || !std::equal(opening_.begin(), opening_.end(), tokens.begin())) {
    tokens.insert(tokens.begin(), opening_.begin(), opening_.end());
    ends.insert(ends.begin(), opening_.size(), 0);
  }
  if (tokens.size() < opening_.size() + closing_.size() ||
      !std::equal(closing_.rbegin(), closing_.rend(), tokens.rbegin())) {
    append(closing_, tokens);
    ends.resize(tokens.size(), text_size);
  }
}

TokenPair Enclosure::join(std::span<const Token> first, std::span<const Token> second) const {
  if (pair_.empty()) fail("Lamina does not implement this tokenizer's way of joining two texts");
  TokenPair pair;
  for (size_t i = 0; i < pair_.size(); ++i) {
    const Token& item = pair_[i];
    append(item == kFirstText ? first : item == kSecondText ? second : std::span(&item, 1), pair.tokens);
    if (i < second_segment_) pair.second_segment = pair.tokens.size();
  }
  return pair;
}

}  // namespace lamina::tokenizer
