#pragma once

#include <string>
#include <vector>

#include "support/errors.h"
#include "support/text.h"
#include "text/grammar/gbnf.h"
#include "text/grammar/json_schema.h"

namespace lamina::grammar {

// Tokens 0 to 255 are the bytes; any words follow these.
inline constexpr Token kEndToken = 256, kCallToken = 257, kThinkToken = 258, kUnusedToken = 259;

inline std::shared_ptr<const Vocabulary> make_vocabulary(const std::vector<std::string>& words = {}) {
  std::vector<Vocabulary::Entry> entries(256);
  for (int byte = 0; byte < 256; ++byte) entries[byte].bytes = static_cast<char>(byte);
  entries.insert(entries.end(),
                 {{"</s>", Vocabulary::Role::kEnd}, {"<call>", Vocabulary::Role::kControl}, {"</think>"}, {""}});
  for (const std::string& word : words) entries.push_back({word});
  return std::make_shared<const Vocabulary>(std::move(entries));
}

inline bool feed(Matcher& matcher, std::string_view text) {
  for (const uint8_t byte : text) {
    if (!matcher.accept(byte)) return false;
  }
  return true;
}

inline bool matches(const std::shared_ptr<const Grammar>& grammar, std::string_view text) {
  Matcher matcher(grammar);
  return feed(matcher, text) && matcher.is_complete();
}

inline std::shared_ptr<const Grammar> from_schema(std::string_view text, std::shared_ptr<const Vocabulary> vocabulary,
                                                  size_t cache_bytes = kCacheBytes) {
  Builder builder(std::move(vocabulary));
  return builder.build(add_json_schema_text(builder, text), cache_bytes);
}

struct Examples {
  std::string source;
  std::vector<std::string> good;
  std::vector<std::string> bad;
};

}  // namespace lamina::grammar
