#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"

namespace lamina::jinja {
namespace {

template <Value::Kind kKind>
Value has_kind(const Call& call) {
  return call.self.kind() == kKind;
}

template <Operator kOperator>
Value holds(const Call& call) {
  return operate(kOperator, call.self, call[0], call.budget);
}

template <bool kFlag>
Value is_flag(const Call& call) {
  return call.self.kind() == Value::Kind::kBoolean && call.self.truthy() == kFlag;
}

Value has_remainder(const Call& call, const Value& divisor, int remainder) {
  return equal(operate(Operator::kModulo, call.self, divisor, call.budget), remainder, call.budget);
}

Value ask_string(const Call& call, const char* method) {
  return find_method(call.self_as_text(), Text(method))->object().call({}, call.budget);
}

// Undefined passes the next three, as it has Python's methods for all of them.
bool is_iterable(const Value& value) {
  return value.is_undefined() || value.is_text() || value.is_list() || value.is_dict();
}

bool is_sequence(const Value& value) {
  return value.is_list() ? value.list_kind() <= ListKind::kTuple : is_iterable(value);
}

bool is_callable(const Value& value) { return value.is_object() ? value.object().is_callable() : value.is_undefined(); }

Value is_same(const Call& call) {
  const Value& other = call[0];
  if (call.self.kind() != other.kind() || other.is_undefined()) return false;
  if (other.is_list()) return &call.self.list() == &other.list();
  if (other.is_dict()) return &call.self.dict() == &other.dict();
  return equal(call.self, other, call.budget);
}

constexpr auto kTests = std::to_array<Builtin>({
    {"defined", {}, [](const Call& call) -> Value { return !call.self.is_undefined(); }},
    {"undefined", {}, has_kind<Value::Kind::kUndefined>},
    {"none", {}, has_kind<Value::Kind::kNone>},
    {"boolean", {}, has_kind<Value::Kind::kBoolean>},
    {"integer", {}, has_kind<Value::Kind::kInteger>},
    {"float", {}, has_kind<Value::Kind::kFloat>},
    {"string", {}, has_kind<Value::Kind::kText>},
    {"mapping", {}, has_kind<Value::Kind::kDict>},
    {"true", {}, is_flag<true>},
    {"false", {}, is_flag<false>},
    {"number", {}, [](const Call& call) -> Value { return call.self.is_number(); }},
    {"iterable", {}, [](const Call& call) -> Value { return is_iterable(call.self); }},
    {"sequence", {}, [](const Call& call) -> Value { return is_sequence(call.self); }},
    {"callable", {}, [](const Call& call) -> Value { return is_callable(call.self); }},
    {"escaped", {}, [](const Call& call) -> Value { return call.self.is_text() && call.self.text().is_markup(); }},
    {"filter", {}, [](const Call& call) -> Value { return find_filter(call.self.text().view()) != nullptr; }},
    {"test", {}, [](const Call& call) -> Value { return find_builtin(tests(), call.self.text().view()) != nullptr; }},
    {"lower", {}, [](const Call& call) { return ask_string(call, "islower"); }},
    {"upper", {}, [](const Call& call) { return ask_string(call, "isupper"); }},
    {"even", {}, [](const Call& call) { return has_remainder(call, 2, 0); }},
    {"odd", {}, [](const Call& call) { return has_remainder(call, 2, 1); }},
    {"divisibleby", {"num"}, [](const Call& call) { return has_remainder(call, call[0], 0); }},
    {"sameas", {"other"}, is_same},
    {"in", {"seq"}, holds<Operator::kIn>},
    {"==", {"other"}, holds<Operator::kEqual>},
    {"eq", {"other"}, holds<Operator::kEqual>},
    {"equalto", {"other"}, holds<Operator::kEqual>},
    {"!=", {"other"}, holds<Operator::kNotEqual>},
    {"ne", {"other"}, holds<Operator::kNotEqual>},
    {"<", {"other"}, holds<Operator::kLess>},
    {"lt", {"other"}, holds<Operator::kLess>},
    {"lessthan", {"other"}, holds<Operator::kLess>},
    {"<=", {"other"}, holds<Operator::kLessOrEqual>},
    {"le", {"other"}, holds<Operator::kLessOrEqual>},
    {">", {"other"}, holds<Operator::kGreater>},
    {"gt", {"other"}, holds<Operator::kGreater>},
    {"greaterthan", {"other"}, holds<Operator::kGreater>},
    {">=", {"other"}, holds<Operator::kGreaterOrEqual>},
    {"ge", {"other"}, holds<Operator::kGreaterOrEqual>},
});

}  // namespace

std::span<const Builtin> tests() { return kTests; }

}  // namespace lamina::jinja
