#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "text/grammar/expression.h"
#include "text/grammar/grammar.h"
#include "text/grammar/regular/characters.h"

namespace lamina::grammar {

// What ends free text: a string or one token.
using Marker = std::variant<std::string, Token>;

// Composes a grammar. An Expression belongs to the builder that made it, and may be used any number of times.
// gbnf.h and json_schema.h add whole grammars as expressions. For example, free prose and then any number of calls:
//
//   Builder b(vocabulary);
//   const Marker open = b.marker_for("<tool_call>"), close = b.marker_for("</tool_call>");
//   const Expression call = b.sequence({b.marker(open), add_json_schema(b, schema), b.marker(close)});
//   const auto grammar = b.build(b.sequence({b.text_until({open}), b.repeat(call, 0)}));
class Builder {
 public:
  explicit Builder(std::shared_ptr<const Vocabulary> vocabulary);

  const Vocabulary& vocabulary() const { return *vocabulary_; }

  Expression literal(std::string_view text);  // valid UTF-8; "" matches the empty text
  Expression character(const Characters& set);
  Expression token(Token token);  // not an end token: those follow every complete text
  Expression any_token_but(Token token);

  Expression sequence(std::vector<Expression> parts);
  Expression choice(std::vector<Expression> alternatives);  // of none, it matches nothing
  Expression repeat(Expression body, uint32_t least, uint32_t most = kUnbounded);
  Expression optional(Expression body) { return repeat(body, 0, 1); }

  // For recursion: use the rule first and define it later. Left recursion and ambiguity are fine.
  Expression rule();
  void define(Expression rule, Expression body);

  // The control token with this spelling, if there is one; else the string, which any tokens may spell.
  Marker marker_for(std::string_view spelling) const;
  Expression marker(const Marker& marker);
  // Any text, even none, with no control token and none of the markers. It does not include the marker that ends it.
  Expression text_until(const std::vector<Marker>& markers);
  // Nothing, a space, or one or two line breaks and an indent. It is bounded so that a model cannot loop on it.
  Expression whitespace();

  bool can_match(Expression expression) const;
  std::vector<bool> matchable() const;  // the same for every expression so far
  // An Error if no text matches.
  std::shared_ptr<const Grammar> build(Expression root, size_t cache_bytes = kCacheBytes) const;

  // The work of everything that is compiled into this builder counts against one limit.
  Budget& budget() { return budget_; }

 private:
  Expression add(Node node);
  std::vector<Node> reachable_from(Expression root) const;
  Expression bytes(uint8_t first, uint8_t last);
  void add_encodings(char32_t first, char32_t last, std::vector<Expression>& alternatives);

  std::shared_ptr<const Vocabulary> vocabulary_;
  std::vector<Node> nodes_;
  size_t size_ = 0;
  Budget budget_;
  std::map<uint16_t, Expression> byte_ranges_;
  std::map<Characters, Expression> characters_;
};

}  // namespace lamina::grammar
