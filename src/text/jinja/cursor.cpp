#include "text/jinja/cursor.h"

#include <algorithm>

#include "base/error.h"

namespace lamina::jinja {

const Lexeme& Cursor::peek(size_t ahead) const { return lexemes_[std::min(position_ + ahead, lexemes_.size() - 1)]; }

const Lexeme& Cursor::next() {
  const Lexeme& lexeme = peek();
  ++position_;
  return lexeme;
}

bool Cursor::take(std::string_view word) {
  if (!at(word)) return false;
  next();
  return true;
}

void Cursor::expect(std::string_view word) {
  if (!take(word)) fail_expecting(quote(word));
}

Text Cursor::expect_name() {
  if (peek().kind != Lexeme::Kind::kName) fail_expecting("a name");
  return Text(next().spelling);
}

void Cursor::fail_expecting(std::string_view wanted) const {
  if (peek().kind == Lexeme::Kind::kEnd) fail("expected {}, found the end of the template", wanted);
  fail("expected {}, found {}", wanted, peek().spelling.empty() ? "a literal" : quote(peek().spelling));
}

}  // namespace lamina::jinja
