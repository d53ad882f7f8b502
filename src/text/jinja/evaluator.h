#pragma once

#include <unordered_map>

#include "text/jinja/objects.h"
#include "text/jinja/syntax.h"

namespace lamina::jinja {

// The variables of a template, a macro call or a loop's turn. Names point into the syntax tree.
struct Scope : std::enable_shared_from_this<Scope> {
  explicit Scope(const Scope* outer) : parent(outer) {}

  const Scope* parent;
  std::unordered_map<std::string_view, Value> variables;
  Text block_text;
};

// Gives expressions their values, for one rendering.
class Evaluator {
 public:
  Evaluator(const Dict& variables, Budget& budget) : variables_(variables), budget_(budget), namespaces_(budget) {}

  Value evaluate(const Expression& expression, const Scope& scope);
  void assign(const Expression& target, const Value& value, Scope& scope);
  // `extra` holds arguments besides those that the expression spells.
  Value call(const Expression& expression, const Scope& scope, Arguments extra = {});

  Namespaces& namespaces() { return namespaces_; }
  int line() const { return line_; }  // of the work in hand

 private:
  using Kind = Expression::Kind;

  Value dispatch(const Expression& expression, const Scope& scope);
  Value variable(const Expression& expression, const Scope& scope);
  Value global(const Text& name);
  Value joiner(const Arguments& arguments);
  List operands(const Expression& expression, const Scope& scope);
  Value strict(const Expression& expression, const Scope& scope);
  Value comparison(const Expression& expression, const Scope& scope);
  Value filter_or_test(const Expression& expression, const Scope& scope);
  void add_arguments(const Expression& call, const Scope& scope, Arguments& out);

  const Dict& variables_;
  Budget& budget_;
  Namespaces namespaces_;
  int line_ = 1;
};

}  // namespace lamina::jinja
