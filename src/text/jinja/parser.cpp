#include "text/jinja/parser.h"

#include <algorithm>

#include "base/error.h"
#include "text/jinja/expression_parser.h"

namespace lamina::jinja {
namespace {

bool mentions(const Expression& expression, std::string_view name) {
  if (expression.kind == Expression::Kind::kVariable) return expression.name() == name;
  return std::ranges::any_of(expression.operands, [&](const Expression& operand) { return mentions(operand, name); });
}

bool mentions(const Block& block, std::string_view name) {
  const auto in_part = [&](const auto& part) { return mentions(part, name); };
  return std::ranges::any_of(block, [&](const Statement& statement) {
    return std::ranges::any_of(statement.expressions, in_part) || std::ranges::any_of(statement.blocks, in_part);
  });
}

class Parser {
 public:
  Parser(Cursor& cursor, const Limits& limits) : cursor_(cursor), budget_(limits), parse_(cursor, budget_) {}

  // Reads up to the end, or up to the name of a tag that divides or closes a block.
  Block block() {
    const Nested nested(depth_, budget_);
    Block statements;
    while (cursor_.peek().kind != Lexeme::Kind::kEnd) {
      Statement statement{.line = cursor_.line()};
      if (cursor_.take("{%")) {
        if (cursor_.at("else") || cursor_.at("elif") || cursor_.peek().spelling.starts_with("end")) break;
        tag(statement);
        cursor_.expect("%}");
      } else if (cursor_.take("{{")) {
        statement.expressions.push_back(parse_.tuple());
        cursor_.expect("}}");
      } else {
        statement.expressions.push_back({.line = statement.line, .value = cursor_.next().value});
      }
      statements.push_back(std::move(statement));
    }
    return statements;
  }

 private:
  using Kind = Statement::Kind;

  void tag(Statement& statement) {
    if (cursor_.take("if")) return if_tag(statement);
    if (cursor_.take("for")) return for_tag(statement);
    if (cursor_.take("set")) return set_tag(statement);
    if (cursor_.take("macro")) return macro_tag(statement);
    if (cursor_.take("call")) return call_tag(statement);
    if (cursor_.take("filter")) return filter_tag(statement);
    if (cursor_.take("with")) return with_tag(statement);
    if (cursor_.take("generation")) return generation_tag(statement);
    if (!cursor_.at("break") && !cursor_.at("continue"))
      fail("there is no tag {}", quote(cursor_.expect_name().view()));
    if (!in_loop_) fail("{} stands outside a loop", quote(cursor_.peek().spelling));
    statement.kind = cursor_.next().spelling == "break" ? Kind::kBreak : Kind::kContinue;
  }

  void body(Statement& statement, bool in_loop) {
    cursor_.take(":");
    cursor_.expect("%}");
    const bool outer = std::exchange(in_loop_, in_loop);
    statement.blocks.push_back(block());
    in_loop_ = outer;
  }

  void close(const Statement& statement, std::string_view name) {
    if (!cursor_.take(name)) cursor_.fail_expecting(fmt::format("{} for line {}", quote(name), statement.line));
  }

  void if_tag(Statement& statement) {
    statement.kind = Kind::kIf;
    do {
      statement.expressions.push_back(parse_.tuple(false));
      body(statement, in_loop_);
    } while (cursor_.take("elif"));
    if (cursor_.take("else")) body(statement, in_loop_);
    close(statement, "endif");
  }

  void for_tag(Statement& statement) {
    statement.kind = Kind::kFor;
    statement.expressions.push_back(parse_.target());
    cursor_.expect("in");
    statement.expressions.push_back(parse_.tuple(false));
    if (cursor_.take("if")) statement.expressions.push_back(parse_.expression());
    if (cursor_.at("recursive")) fail("recursive loops are not supported; use a macro");
    body(statement, true);
    if (cursor_.take("else")) body(statement, in_loop_);
    close(statement, "endfor");
  }

  void set_tag(Statement& statement) {
    statement.expressions.push_back(parse_.target());
    if (cursor_.take("=")) {
      statement.kind = Kind::kSet;
      statement.expressions.push_back(parse_.tuple());
      return;
    }
    statement.kind = Kind::kSetBlock;
    statement.expressions.push_back(parse_.block_filters(false));
    body(statement, in_loop_);
    close(statement, "endset");
  }

  void macro_body(Statement& statement, std::string_view closing) {
    body(statement, false);
    close(statement, closing);
    statement.takes_varargs = mentions(statement.blocks[0], "varargs");
    statement.takes_kwargs = mentions(statement.blocks[0], "kwargs");
  }

  void macro_tag(Statement& statement) {
    statement.kind = Kind::kMacro;
    statement.expressions.push_back(parse_.variable());
    parse_.parameters(statement.expressions);
    macro_body(statement, "endmacro");
  }

  void call_tag(Statement& statement) {
    statement.kind = Kind::kCall;
    statement.expressions.emplace_back();
    if (cursor_.at("(")) parse_.parameters(statement.expressions);
    statement.expressions[0] = parse_.expression();
    if (statement.expressions[0].kind != Expression::Kind::kCall) fail("\"call\" needs a call of a macro");
    macro_body(statement, "endcall");
  }

  void filter_tag(Statement& statement) {
    statement.kind = Kind::kFilter;
    statement.expressions.push_back(parse_.block_filters(true));
    body(statement, in_loop_);
    close(statement, "endfilter");
  }

  void with_tag(Statement& statement) {
    statement.kind = Kind::kWith;
    while (!cursor_.at("%}")) {
      if (!statement.expressions.empty()) cursor_.expect(",");
      statement.expressions.push_back(parse_.target());
      cursor_.expect("=");
      statement.expressions.push_back(parse_.expression());
    }
    body(statement, in_loop_);
    close(statement, "endwith");
  }

  // transformers' mark around the assistant's text. It opens a scope and changes no output.
  void generation_tag(Statement& statement) {
    statement.kind = Kind::kWith;
    body(statement, in_loop_);
    close(statement, "endgeneration");
  }

  Cursor& cursor_;
  Budget budget_;
  ExpressionParser parse_;
  size_t depth_ = 0;
  bool in_loop_ = false;
};

}  // namespace

Block parse(std::string_view source, const Limits& limits) {
  if (source.size() > limits.source) fail("the template passes the limit of {} bytes", limits.source);
  Cursor cursor(lex(source));
  try {
    Block block = Parser(cursor, limits).block();
    if (cursor.peek().kind != Lexeme::Kind::kEnd) fail("{} belongs to no open block", quote(cursor.peek().spelling));
    return block;
  } catch (const Error& error) {
    fail("line {}: {}", cursor.line(), error.what());
  }
}

}  // namespace lamina::jinja
