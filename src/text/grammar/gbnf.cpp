#include "text/grammar/gbnf.h"

#include <algorithm>

#include "text/grammar/regular/scanner.h"

namespace lamina::grammar {
namespace {

class GbnfParser {
 public:
  GbnfParser(Builder& builder, std::string_view source) : builder_(builder), scanner_(source) {}

  Expression parse() {
    try {
      scanner_.take_if(U"\uFEFF");
      for (skip_space(true); scanner_.peek() != Scanner::kEnd; skip_space(true)) parse_rule();
      check_definitions();
    } catch (const Error& error) {
      const std::u32string_view before = scanner_.read_so_far();
      fail("line {}, column {}: {}", std::count(before.begin(), before.end(), '\n') + 1,
           before.size() - before.rfind('\n'), error.what());
    }
    if (!rules_.contains("root")) fail("the grammar has no rule named root; start it with root ::=");
    return rules_["root"].expression;
  }

 private:
  struct Rule {
    Expression expression;
    size_t first_use;
    std::optional<Expression> body;
  };

  void skip_space(bool crosses_lines) {
    while (scanner_.sees_one_of(crosses_lines ? U" \t#\r\n" : U" \t#")) {
      if (scanner_.take() != '#') continue;
      while (!sees_line_end()) scanner_.take();
    }
  }

  bool sees_line_end() const { return scanner_.peek() == Scanner::kEnd || scanner_.sees_one_of(U"\r\n"); }

  bool sees_name() const {
    const char32_t c = scanner_.peek();
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
  }

  Rule& parse_name() {
    const size_t start = scanner_.position();
    std::string name;
    while (sees_name()) name += static_cast<char>(scanner_.take());
    if (name.empty()) fail("expected the name of a rule");
    if (!rules_.contains(name)) rules_[name] = {builder_.rule(), start};
    return rules_[name];
  }

  void parse_rule() {
    Rule& rule = parse_name();
    skip_space(false);
    scanner_.expect(U"::=");
    skip_space(true);
    rule.body = parse_choice(0);  // a later definition replaces an earlier one, as in llama.cpp
    if (!sees_line_end())
      fail("expected the end of the rule, not {}", quote(encode_utf8(std::u32string{scanner_.peek()})));
  }

  void check_definitions() {
    for (const auto& [name, rule] : rules_) {
      scanner_.move_to(rule.first_use);
      if (!rule.body) fail("the rule {} is not defined", quote(name));
      builder_.define(rule.expression, *rule.body);
    }
  }

  Expression parse_choice(size_t depth) {
    if (depth > kDeepestNesting) fail("parentheses may be nested {} deep", kDeepestNesting);
    std::vector<Expression> alternatives{parse_sequence(depth)};
    while (scanner_.take_if(U"|")) {
      skip_space(true);
      alternatives.push_back(parse_sequence(depth));
    }
    return builder_.choice(std::move(alternatives));
  }

  Expression parse_sequence(size_t depth) {
    std::vector<Expression> parts;
    for (;; skip_space(depth > 0)) {
      if (scanner_.sees_one_of(U"*+?{")) {
        if (parts.empty()) fail("there is nothing to repeat");
        parts.back() = parse_repetition(parts.back(), depth > 0);
      } else if (sees_name() || scanner_.sees_one_of(U"\"[(.<!")) {
        parts.push_back(parse_atom(depth));
      } else {
        return builder_.sequence(std::move(parts));
      }
    }
  }

  Expression parse_repetition(Expression body, bool crosses_lines) {
    if (scanner_.take_if(U"*")) return builder_.repeat(body, 0);
    if (scanner_.take_if(U"+")) return builder_.repeat(body, 1);
    if (scanner_.take_if(U"?")) return builder_.optional(body);
    const auto parse_count = [&] {
      skip_space(crosses_lines);
      const std::optional<uint32_t> count = scanner_.take_number();
      skip_space(crosses_lines);
      return count;
    };
    scanner_.expect(U"{");
    const std::optional<uint32_t> least = parse_count();
    if (!least) fail("expected a number, as in {{0,5}}");
    const uint32_t most = scanner_.take_if(U",") ? parse_count().value_or(kUnbounded) : *least;
    scanner_.expect(U"}");
    return builder_.repeat(body, *least, most);
  }

  Expression parse_atom(size_t depth) {
    if (scanner_.take_if(U"\"")) return parse_literal();
    if (scanner_.take_if(U"[")) return parse_class();
    if (scanner_.take_if(U".")) return builder_.character(Characters::all());
    if (scanner_.take_if(U"!")) return builder_.any_token_but(parse_token());
    if (scanner_.peek() == '<') return builder_.token(parse_token());
    if (!scanner_.take_if(U"(")) return parse_name().expression;
    skip_space(true);
    const Expression group = parse_choice(depth + 1);
    scanner_.expect(U")");
    return group;
  }

  char32_t parse_character() {
    if (!scanner_.take_if(U"\\")) return scanner_.take();
    if (scanner_.sees_one_of(U"\\\"[]-^")) return scanner_.take();
    if (scanner_.take_if(U"n")) return '\n';
    if (scanner_.take_if(U"r")) return '\r';
    if (scanner_.take_if(U"t")) return '\t';
    if (scanner_.take_if(U"x")) return scanner_.take_hexadecimal(2);
    if (scanner_.take_if(U"u")) return scanner_.take_hexadecimal(4);
    if (scanner_.take_if(U"U")) return scanner_.take_hexadecimal(8);
    fail("unknown escape; write a backslash as \\\\");
  }

  Expression parse_literal() {
    std::u32string text;
    while (!scanner_.take_if(U"\"")) {
      text += parse_character();
      if (text.back() >= 0xD800 && text.back() <= 0xDFFF) fail("a surrogate is not a character; use \\U and 8 digits");
    }
    return builder_.literal(encode_utf8(text));
  }

  Expression parse_class() {
    const bool is_negated = scanner_.take_if(U"^");
    std::vector<Characters::Range> ranges;
    while (!scanner_.take_if(U"]")) {
      const char32_t first = parse_character();
      const char32_t last = scanner_.peek(1) != ']' && scanner_.take_if(U"-") ? parse_character() : first;
      if (last < first) fail("this range runs backwards");
      ranges.push_back({first, last});
    }
    const Characters set(std::move(ranges));
    return builder_.character(is_negated ? ~set : set);
  }

  Token parse_token() {
    scanner_.expect(U"<");
    if (scanner_.take_if(U"[")) {
      const std::optional<uint32_t> id = scanner_.take_number();
      if (!id) fail("expected a token's id, as in <[1000]>");
      scanner_.expect(U"]>");
      return static_cast<Token>(*id);
    }
    std::u32string spelling = U"<";
    while (spelling.back() != '>') spelling += scanner_.take();
    const std::optional<Token> token = builder_.vocabulary().find(encode_utf8(spelling));
    if (!token)
      fail("{} is not one token of this model; put it in quotes to match it as text", quote(encode_utf8(spelling)));
    return *token;
  }

  Builder& builder_;
  Scanner scanner_;
  std::map<std::string, Rule> rules_;
};

}  // namespace

Expression add_gbnf(Builder& builder, std::string_view source) {
  if (source.size() > kLongestSource) fail("a grammar may have {} bytes, not {}", kLongestSource, source.size());
  return GbnfParser(builder, source).parse();
}

std::shared_ptr<const Grammar> compile_gbnf(std::string_view source, std::shared_ptr<const Vocabulary> vocabulary) {
  Builder builder(std::move(vocabulary));
  return builder.build(add_gbnf(builder, source));
}

}  // namespace lamina::grammar
