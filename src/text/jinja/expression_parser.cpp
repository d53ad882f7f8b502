#include "text/jinja/expression_parser.h"

#include <algorithm>
#include <array>

namespace lamina::jinja {
namespace {

struct Infix {
  std::string_view word;
  Operator op;
  int precedence = 0;
};

// Unlike Python's, Jinja's `**` groups from the left and binds less tightly than a sign.
constexpr auto kArithmetic = std::to_array<Infix>({
    {"+", Operator::kAdd, 1},
    {"-", Operator::kSubtract, 1},
    {"~", Operator::kConcatenate, 2},
    {"*", Operator::kMultiply, 3},
    {"/", Operator::kDivide, 3},
    {"//", Operator::kFloorDivide, 3},
    {"%", Operator::kModulo, 3},
    {"**", Operator::kPower, 4},
});

constexpr auto kComparisons = std::to_array<Infix>({
    {"==", Operator::kEqual},
    {"!=", Operator::kNotEqual},
    {"<", Operator::kLess},
    {"<=", Operator::kLessOrEqual},
    {">", Operator::kGreater},
    {">=", Operator::kGreaterOrEqual},
    {"in", Operator::kIn},
    {"not", Operator::kNotIn},
});

const Infix* find_infix(std::span<const Infix> table, const Cursor& cursor) {
  const auto found = std::ranges::find(table, cursor.peek().spelling, &Infix::word);
  return found == table.end() ? nullptr : &*found;
}

}  // namespace

Expression ExpressionParser::node(Kind kind, Value value) const {
  return {.kind = kind, .line = cursor_.line(), .value = std::move(value)};
}

Expression ExpressionParser::wrap(Kind kind, Expression operand, Value value) const {
  Expression result = node(kind, std::move(value));
  add(result, std::move(operand));
  return result;
}

// A long chain such as `a + b + c` deepens the tree without deepening the parser, so its height has its own check.
void ExpressionParser::add(Expression& parent, Expression operand) const {
  parent.height = std::max(parent.height, operand.height + 1);
  budget_.check_nesting(parent.height);
  parent.operands.push_back(std::move(operand));
}

bool ExpressionParser::another_item(std::string_view closing, bool first) {
  if (first || cursor_.take(",")) return !cursor_.take(closing);
  cursor_.expect(closing);
  return false;
}

Expression ExpressionParser::tuple(bool conditional) {
  Expression first = expression(conditional);
  if (!cursor_.at(",")) return first;
  Expression result = wrap(Kind::kTuple, std::move(first));
  while (cursor_.take(",") && !cursor_.at(")") && !cursor_.at("}}") && !cursor_.at("%}")) {
    add(result, expression(conditional));
  }
  return result;
}

Expression ExpressionParser::expression(bool conditional) {
  const Nested nested(depth_, budget_);
  Expression result = logical(Kind::kOr);
  while (conditional && cursor_.take("if")) {
    Expression choice = wrap(Kind::kConditional, logical(Kind::kOr));
    add(choice, std::move(result));
    add(choice, cursor_.take("else") ? expression() : node(Kind::kLiteral));
    result = std::move(choice);
  }
  return result;
}

Expression ExpressionParser::logical(Kind kind) {
  const auto operand = [&] { return kind == Kind::kOr ? logical(Kind::kAnd) : negation(); };
  Expression result = operand();
  while (cursor_.take(kind == Kind::kOr ? "or" : "and")) {
    result = wrap(kind, std::move(result));
    add(result, operand());
  }
  return result;
}

Expression ExpressionParser::negation() {
  if (!cursor_.take("not")) return comparison();
  const Nested nested(depth_, budget_);
  return wrap(Kind::kNot, negation());
}

Expression ExpressionParser::comparison() {
  Expression result = binary(1);
  if (find_infix(kComparisons, cursor_) != nullptr) result = wrap(Kind::kComparison, std::move(result));
  while (const Infix* infix = find_infix(kComparisons, cursor_)) {
    cursor_.next();
    if (infix->op == Operator::kNotIn) cursor_.expect("in");
    Expression link = wrap(Kind::kLink, binary(1));
    link.op = infix->op;
    add(result, std::move(link));
  }
  return result;
}

Expression ExpressionParser::binary(int lowest_precedence) {
  Expression result = filters(unary());
  while (const Infix* infix = find_infix(kArithmetic, cursor_)) {
    if (infix->precedence < lowest_precedence) break;
    result = wrap(Kind::kBinary, std::move(result));
    result.op = infix->op;
    cursor_.next();
    add(result, binary(infix->precedence + 1));
  }
  return result;
}

Expression ExpressionParser::unary() {
  if (!cursor_.at("-") && !cursor_.at("+")) return postfix(primary());
  const Nested nested(depth_, budget_);
  const bool plus = cursor_.next().spelling == "+";
  Expression negated = wrap(Kind::kNegate, unary());
  if (plus) return wrap(Kind::kNegate, std::move(negated));
  return negated;
}

Expression ExpressionParser::primary() {
  if (cursor_.take("true") || cursor_.take("True")) return node(Kind::kLiteral, true);
  if (cursor_.take("false") || cursor_.take("False")) return node(Kind::kLiteral, false);
  if (cursor_.take("none") || cursor_.take("None")) return node(Kind::kLiteral, nullptr);
  if (cursor_.take("[")) return collection(Kind::kList, "]");
  if (cursor_.take("{")) return collection(Kind::kDict, "}");
  if (cursor_.take("(")) {
    Expression inner = cursor_.at(")") ? node(Kind::kTuple) : tuple();
    cursor_.expect(")");
    return inner;
  }
  if (cursor_.peek().kind == Lexeme::Kind::kName) return variable();
  if (cursor_.peek().kind != Lexeme::Kind::kLiteral) cursor_.fail_expecting("an expression");
  if (!cursor_.peek().value.is_text()) return node(Kind::kLiteral, cursor_.next().value);
  std::string joined;
  while (cursor_.peek().value.is_text()) joined += cursor_.next().value.text().view();
  return node(Kind::kLiteral, Text(std::move(joined)));
}

Expression ExpressionParser::variable() { return node(Kind::kVariable, cursor_.expect_name()); }

Expression ExpressionParser::collection(Kind kind, std::string_view closing) {
  Expression result = node(kind);
  while (another_item(closing, result.operands.empty())) {
    add(result, expression());
    if (kind != Kind::kDict) continue;
    cursor_.expect(":");
    add(result, expression());
  }
  return result;
}

Expression ExpressionParser::postfix(Expression subject) {
  while (true) {
    if (cursor_.at("(")) {
      subject = arguments(wrap(Kind::kCall, std::move(subject)));
    } else if (cursor_.take("[")) {
      subject = subscript(std::move(subject));
    } else if (!cursor_.take(".")) {
      return subject;
    } else if (cursor_.peek().value.is_whole()) {
      subject = wrap(Kind::kItem, std::move(subject));
      add(subject, primary());
    } else {
      subject = wrap(Kind::kAttribute, std::move(subject), cursor_.expect_name());
    }
  }
}

Expression ExpressionParser::subscript(Expression subject) {
  const auto bound = [&] { return cursor_.at(":") || cursor_.at("]") ? node(Kind::kLiteral, nullptr) : expression(); };
  Expression result = wrap(Kind::kItem, std::move(subject));
  add(result, bound());
  if (cursor_.take(":")) {
    result.kind = Kind::kSlice;
    add(result, bound());
    cursor_.take(":");
    add(result, bound());
  }
  cursor_.expect("]");
  return result;
}

Expression ExpressionParser::filters(Expression subject) {
  while (true) {
    if (cursor_.take("|")) {
      subject = filter(std::move(subject));
    } else if (cursor_.take("is")) {
      subject = test(std::move(subject));
    } else if (cursor_.at("(")) {
      subject = arguments(wrap(Kind::kCall, std::move(subject)));
    } else {
      return subject;
    }
  }
}

Expression ExpressionParser::filter(Expression subject) {
  Expression result = wrap(Kind::kFilter, std::move(subject), cursor_.expect_name());
  if (cursor_.at("(")) return arguments(std::move(result));
  return result;
}

Expression ExpressionParser::block_filters(bool required) {
  Expression result = node(Kind::kBlockText);
  while (std::exchange(required, false) || cursor_.take("|")) result = filter(std::move(result));
  return result;
}

Expression ExpressionParser::test(Expression subject) {
  const bool negated = cursor_.take("not");
  Expression result = wrap(Kind::kTest, std::move(subject), cursor_.expect_name());
  const Lexeme::Kind following = cursor_.peek().kind;
  const bool continues = cursor_.at("and") || cursor_.at("or") || cursor_.at("else") || cursor_.at("if");
  if (cursor_.at("(")) {
    result = arguments(std::move(result));
  } else if ((following == Lexeme::Kind::kName && !continues) || following == Lexeme::Kind::kLiteral ||
             cursor_.at("[") || cursor_.at("{")) {
    add(result, postfix(primary()));
  }
  if (negated) return wrap(Kind::kNot, std::move(result));
  return result;
}

Expression ExpressionParser::arguments(Expression call) {
  cursor_.expect("(");
  while (another_item(")", call.operands.size() == 1)) add(call, argument());
  return call;
}

Expression ExpressionParser::argument() {
  if (cursor_.take("*")) return wrap(Kind::kSpread, expression());
  if (cursor_.take("**")) return wrap(Kind::kSpreadKeywords, expression());
  if (!cursor_.at("=", 1)) return expression();
  const Text name = cursor_.expect_name();
  cursor_.next();
  return wrap(Kind::kKeyword, expression(), name);
}

void ExpressionParser::parameters(std::vector<Expression>& out) {
  cursor_.expect("(");
  for (bool first = true; another_item(")", first); first = false) {
    out.push_back(cursor_.at("=", 1) ? argument() : variable());
  }
}

Expression ExpressionParser::target() {
  const Nested nested(depth_, budget_);
  Expression first = single_target();
  if (!cursor_.at(",")) return first;
  Expression result = wrap(Kind::kTuple, std::move(first));
  while (cursor_.take(",") && !cursor_.at(")") && !cursor_.at("in") && !cursor_.at("=")) add(result, single_target());
  return result;
}

Expression ExpressionParser::single_target() {
  if (cursor_.take("(")) {
    Expression inner = target();
    cursor_.expect(")");
    return inner;
  }
  Expression name = variable();
  if (cursor_.take(".")) return wrap(Kind::kAttribute, std::move(name), cursor_.expect_name());
  return name;
}

}  // namespace lamina::jinja
