#pragma once

#include "text/jinja/cursor.h"
#include "text/jinja/syntax.h"

namespace lamina::jinja {

// Counts one level of the parsers' recursion.
class [[nodiscard]] Nested {
 public:
  Nested(size_t& depth, const Budget& budget) : depth_(depth) { budget.check_nesting(++depth_); }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;
  ~Nested() { --depth_; }

 private:
  size_t& depth_;
};

class ExpressionParser {
 public:
  ExpressionParser(Cursor& cursor, const Budget& budget) : cursor_(cursor), budget_(budget) {}

  // Without `conditional`, it stops before an `if`.
  Expression expression(bool conditional = true);
  // One expression, or several with commas between them and no brackets around.
  Expression tuple(bool conditional = true);
  // What can be assigned to: a name, `namespace.name`, or a tuple of targets.
  Expression target();
  Expression variable();
  // `(a, b=1)`
  void parameters(std::vector<Expression>& out);
  // The filters that a block's text goes through. The first needs no `|` if it is `required`.
  Expression block_filters(bool required);

 private:
  using Kind = Expression::Kind;

  Expression node(Kind kind, Value value = {}) const;
  Expression wrap(Kind kind, Expression operand, Value value = {}) const;
  void add(Expression& parent, Expression operand) const;

  Expression logical(Kind kind);
  Expression negation();
  Expression comparison();
  Expression binary(int lowest_precedence);
  Expression unary();
  Expression primary();
  Expression collection(Kind kind, std::string_view closing);
  Expression postfix(Expression subject);
  Expression subscript(Expression subject);
  Expression filters(Expression subject);
  Expression filter(Expression subject);
  Expression test(Expression subject);
  Expression arguments(Expression call);
  Expression argument();
  Expression single_target();
  bool another_item(std::string_view closing, bool first);

  Cursor& cursor_;
  const Budget& budget_;
  size_t depth_ = 0;
};

}  // namespace lamina::jinja
