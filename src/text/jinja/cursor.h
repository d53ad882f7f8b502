#pragma once

#include "text/jinja/lexer.h"

namespace lamina::jinja {

// The parsers' place among the lexemes. A `word` is the spelling of a name or of a symbol.
class Cursor {
 public:
  explicit Cursor(std::vector<Lexeme> lexemes) : lexemes_(std::move(lexemes)) {}

  const Lexeme& peek(size_t ahead = 0) const;
  const Lexeme& next();
  int line() const { return peek().line; }
  bool at(std::string_view word, size_t ahead = 0) const { return peek(ahead).spelling == word; }
  bool take(std::string_view word);
  void expect(std::string_view word);
  Text expect_name();
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  std::vector<Lexeme> lexemes_;
  size_t position_ = 0;
};

}  // namespace lamina::jinja
