#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/value.h"

namespace lamina::jinja {

struct Lexeme {
  // Brackets of tags are symbols: "{{", "}}", "{%" and "%}".
  enum class Kind { kData, kName, kLiteral, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  int line = 0;
  std::string spelling;  // of a name or a symbol
  Value value;           // of data or a literal
};

// Drops comments, and trims white space as Jinja2 does with trim_blocks and lstrip_blocks. The last lexeme is kEnd.
std::vector<Lexeme> lex(std::string_view source);

}  // namespace lamina::jinja
