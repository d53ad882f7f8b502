#include "text/jinja/evaluator.h"

#include "base/error.h"
#include "text/jinja/access.h"
#include "text/jinja/builtins.h"

namespace lamina::jinja {

Value Evaluator::evaluate(const Expression& expression, const Scope& scope) {
  line_ = expression.line;
  const Budget::Level level(budget_);
  Value value = dispatch(expression, scope);
  // Every value passes here, so printing, comparing and freeing values can recurse without checks of their own.
  budget_.check_nesting(value.depth());
  return value;
}

Value Evaluator::dispatch(const Expression& expression, const Scope& scope) {
  const auto operand = [&](size_t index) { return evaluate(expression.operands[index], scope); };
  switch (expression.kind) {
    case Kind::kLiteral: return expression.value;
    case Kind::kVariable: return variable(expression, scope);
    case Kind::kBlockText: return scope.block_text;
    case Kind::kCall: return call(expression, scope);
    case Kind::kFilter:
    case Kind::kTest: return filter_or_test(expression, scope);
    case Kind::kNot: return !operand(0).truthy();
    case Kind::kNegate: return negate(operand(0));
    case Kind::kComparison: return comparison(expression, scope);
    case Kind::kConditional: return operand(operand(0).truthy() ? 1 : 2);
    case Kind::kAnd:
    case Kind::kOr: {
      const Value left = operand(0);
      return left.truthy() == (expression.kind == Kind::kOr) ? left : operand(1);
    }
    default: return strict(expression, scope);
  }
}

List Evaluator::operands(const Expression& expression, const Scope& scope) {
  List values;
  values.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) values.push_back(evaluate(operand, scope));
  line_ = expression.line;
  return values;
}

// The kinds that need all their operands.
Value Evaluator::strict(const Expression& expression, const Scope& scope) {
  List values = operands(expression, scope);
  switch (expression.kind) {
    case Kind::kAttribute:
      budget_.scan(expression.name().size());
      return get_attribute(values[0], expression.value, budget_);
    case Kind::kItem: return get_item(values[0], values[1], budget_);
    case Kind::kSlice: return get_slice(values[0], values[1], values[2], values[3], budget_);
    case Kind::kBinary: return operate(expression.op, values[0], values[1], budget_);
    case Kind::kDict: {
      budget_.allocate(sizeof(Dict));
      Dict dict;
      for (size_t i = 0; i < values.size(); i += 2) store(dict, values[i], values[i + 1], budget_);
      return dict;
    }
    default:
      budget_.allocate(values.size() + 1, sizeof(Value));
      return {std::move(values), expression.kind == Kind::kTuple ? ListKind::kTuple : ListKind::kList};
  }
}

Value Evaluator::variable(const Expression& expression, const Scope& scope) {
  for (const Scope* inner = &scope; inner != nullptr; inner = inner->parent) {
    budget_.scan(expression.name().size());
    const auto found = inner->variables.find(expression.name());
    if (found != inner->variables.end()) return found->second;
  }
  const Value* given = variables_.find(expression.value);
  return given != nullptr ? *given : global(expression.value.text());
}

Value Evaluator::global(const Text& name) {
  if (const Builtin* function = find_builtin(functions(), name.view())) return bind(*function, {});
  if (name.view() == "namespace") {
    return {std::make_shared<Function>(
        [this](const Arguments& arguments) { return Value(namespaces_.make(make_dict(arguments, budget_))); })};
  }
  if (name.view() == "joiner") {
    return {std::make_shared<Function>([this](const Arguments& arguments) { return joiner(arguments); })};
  }
  return Value::undefined(name);
}

// A function that gives nothing at its first call and the separator after that.
Value Evaluator::joiner(const Arguments& arguments) {
  static constexpr Builtin kSeparator = {"joiner", {"sep"}, [](const Call& call) { return call.get(0, ", "); }};
  const Text separator = kSeparator.invoke({}, arguments, budget_).text();
  budget_.allocate(sizeof(Function) + sizeof(Text));
  return {std::make_shared<Function>([separator, used = false](const Arguments&) mutable {
    return Value(std::exchange(used, true) ? separator : Text());
  })};
}

Value Evaluator::comparison(const Expression& expression, const Scope& scope) {
  Value left = evaluate(expression.operands[0], scope);
  for (const Expression& link : std::span(expression.operands).subspan(1)) {
    Value right = evaluate(link.operands[0], scope);
    if (!operate(link.op, left, right, budget_).truthy()) return false;
    left = std::move(right);
  }
  return true;
}

void Evaluator::add_arguments(const Expression& call, const Scope& scope, Arguments& out) {
  const auto add_keyword = [&](const Value& name, const Value& value) {
    const std::string_view word = name.text().view();
    if (look_up(out.keywords, name, budget_) != nullptr) fail("the argument {} is given twice", quote(word));
    out.keywords.set(name, value);
  };
  for (const Expression& argument : std::span(call.operands).subspan(1)) {
    const Kind kind = argument.kind;
    const bool plain = kind != Kind::kKeyword && kind != Kind::kSpread && kind != Kind::kSpreadKeywords;
    const Value value = evaluate(plain ? argument : argument.operands[0], scope);
    if (plain) {
      out.positional.push_back(value);
    } else if (kind == Kind::kKeyword) {
      add_keyword(argument.value, value);
    } else if (kind == Kind::kSpread) {
      const Value items = iterate(value, budget_);
      budget_.allocate(items.list().size(), sizeof(Value));
      out.positional.insert(out.positional.end(), items.list().begin(), items.list().end());
    } else {
      budget_.allocate(value.dict().size(), Dict::kBytesPerEntry);
      for (const auto& [name, item] : value.dict().entries()) add_keyword(name, item);
    }
  }
  line_ = call.line;
}

Value Evaluator::call(const Expression& expression, const Scope& scope, Arguments extra) {
  const Value function = evaluate(expression.operands[0], scope);
  add_arguments(expression, scope, extra);
  Value result = function.object().call(extra, budget_);
  line_ = expression.line;
  return result;
}

Value Evaluator::filter_or_test(const Expression& expression, const Scope& scope) {
  const Value subject = evaluate(expression.operands[0], scope);
  Arguments arguments;
  add_arguments(expression, scope, arguments);
  if (expression.kind == Kind::kTest) return apply_test(expression.name(), subject, arguments, budget_);
  return apply_filter(expression.name(), subject, arguments, budget_);
}

void Evaluator::assign(const Expression& target, const Value& value, Scope& scope) {
  line_ = target.line;
  if (target.kind == Kind::kTuple) {
    const Value items = iterate(value, budget_);
    const size_t count = target.operands.size();
    if (items.list().size() != count) fail("expected {} values to unpack, found {}", count, items.list().size());
    for (size_t i = 0; i < count; ++i) assign(target.operands[i], items.list()[i], scope);
  } else if (target.kind == Kind::kAttribute) {
    const Value owner = evaluate(target.operands[0], scope);
    auto* space = owner.is_object() ? dynamic_cast<Namespace*>(&owner.object()) : nullptr;
    if (space == nullptr) owner.fail_expecting("a namespace to set an attribute of");
    store(space->attributes, target.value, value, budget_);
  } else {
    budget_.scan(target.name().size());
    scope.variables[target.name()] = value;
  }
}

}  // namespace lamina::jinja
