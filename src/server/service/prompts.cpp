#include "server/service/prompts.h"

#include <algorithm>

namespace lamina::server {

std::vector<Field> prompts_in(const Field& field) {
  const Json& given = field.required().json();
  if (!given.is_array() || std::ranges::any_of(given, &Json::is_number)) return {field};
  if (given.empty()) field.refuse("give at least one");
  return field.items();
}

std::vector<Token> tokens_of(const Field& prompt, const Tokenizer& tokenizer, EncodeOptions options) {
  if (!prompt.required().json().is_array()) return tokenizer.encode(*prompt.text(), options);
  std::vector<Token> tokens;
  for (const Field& part : prompt.items()) {
    if (part.json().is_string()) {
      const std::vector<Token> more = tokenizer.encode(*part.text(), options);
      tokens.insert(tokens.end(), more.begin(), more.end());
    } else {
      tokens.push_back(static_cast<Token>(*part.required().integer(0, std::ssize(tokenizer) - 1)));
    }
    options.add_special = false;
  }
  return tokens;
}

std::string spell(std::span<const Token> tokens, const Tokenizer& tokenizer) {
  std::string text;
  for (const Token token : tokens) text += tokenizer.piece(token);
  return text;
}

}  // namespace lamina::server
