#include "text/jinja/operators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <numeric>

#include "base/error.h"
#include "text/jinja/access.h"
#include "text/jinja/format.h"
#include "text/jinja/print.h"
#include "text/jinja/strings.h"

namespace lamina::jinja {
namespace {

using Wide = __int128;

[[noreturn]] void fail_operands(std::string_view symbol, const Value& left, const Value& right) {
  left.require_defined();
  right.require_defined();
  fail("'{}' does not work on {} and {}", symbol, left.type_name(), right.type_name());
}

int64_t narrow(Wide number) {
  if (number < INT64_MIN || number > INT64_MAX) fail("an integer passes the limit of 64 bits");
  return static_cast<int64_t>(number);
}

int64_t integer_power(Wide base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = narrow(result * base);
    if (exponent > 1) base = narrow(base * base);
  }
  return result;
}

// The remainder takes the sign of the divisor.
template <typename Number>
Number floor_remainder(Number remainder, Number divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

int64_t integer_arithmetic(Operator op, Wide a, Wide b) {
  switch (op) {
    case Operator::kAdd: return narrow(a + b);
    case Operator::kSubtract: return narrow(a - b);
    case Operator::kMultiply: return narrow(a * b);
    case Operator::kFloorDivide: return narrow((a - floor_remainder(a % b, b)) / b);
    case Operator::kModulo: return narrow(floor_remainder(a % b, b));
    default: return integer_power(a, narrow(b));
  }
}

double float_arithmetic(Operator op, double a, double b) {
  switch (op) {
    case Operator::kAdd: return a + b;
    case Operator::kSubtract: return a - b;
    case Operator::kMultiply: return a * b;
    case Operator::kDivide: return a / b;
    case Operator::kFloorDivide: return std::copysign(std::round((a - floor_remainder(std::fmod(a, b), b)) / b), a / b);
    case Operator::kModulo: return std::copysign(floor_remainder(std::fmod(a, b), b), b);
    default: return std::pow(a, b);
  }
}

Value arithmetic(Operator op, const Value& left, const Value& right) {
  static constexpr std::array kSymbols = {"+", "-", "*", "/", "//", "%", "**"};
  if (!left.is_number() || !right.is_number()) fail_operands(kSymbols.at(static_cast<size_t>(op)), left, right);
  const bool divides = op == Operator::kDivide || op == Operator::kFloorDivide || op == Operator::kModulo;
  const bool inverts = op == Operator::kPower && right.number() < 0;
  if ((divides && right.number() == 0) || (inverts && left.number() == 0)) fail("division by zero");
  if (left.is_whole() && right.is_whole() && op != Operator::kDivide && !inverts) {
    return integer_arithmetic(op, left.integer(), right.integer());
  }
  return float_arithmetic(op, left.number(), right.number());
}

bool are_like_lists(const Value& left, const Value& right) {
  return left.is_list() && right.is_list() && left.list_kind() == right.list_kind();
}

Value add(const Value& left, const Value& right, Budget& budget) {
  if (left.is_text() && right.is_text()) {
    if (!left.text().is_markup() && !right.text().is_markup()) return concatenate(left.text(), right.text(), budget);
    return concatenate(escape_html(left.text(), budget), escape_html(right.text(), budget), budget).as_markup();
  }
  if (!are_like_lists(left, right)) return arithmetic(Operator::kAdd, left, right);
  List items = reserve_list(left.list().size() + right.list().size(), budget);
  items.insert(items.end(), left.list().begin(), left.list().end());
  items.insert(items.end(), right.list().begin(), right.list().end());
  return {std::move(items), left.list_kind()};
}

Value repeat(const Value& value, int64_t times, Budget& budget) {
  const size_t count = std::max<int64_t>(times, 0);
  if (value.is_text()) {
    TextBuilder out(budget);
    out.repeat(value.text(), count);
    return out.finish().as_markup(value.text().is_markup());
  }
  const List& once = value.list();
  const size_t size = narrow(Wide{count} * once.size());
  List items = reserve_list(size, budget);
  while (items.size() < size) items.insert(items.end(), once.begin(), once.end());
  return {std::move(items), value.list_kind()};
}

Value multiply(const Value& left, const Value& right, Budget& budget) {
  if ((left.is_text() || left.is_list()) && right.is_whole()) return repeat(left, right.integer(), budget);
  if ((right.is_text() || right.is_list()) && left.is_whole()) return repeat(right, left.integer(), budget);
  return arithmetic(Operator::kMultiply, left, right);
}

std::partial_ordering compare(const Value& left, const Value& right, Budget& budget) {
  budget.step();
  if (left.is_whole() && right.is_whole()) return left.integer() <=> right.integer();
  if (left.is_number() && right.is_number()) return left.number() <=> right.number();
  if (left.is_text() && right.is_text()) {
    budget.scan(std::min(left.text().size(), right.text().size()));
    return left.text().view() <=> right.text().view();
  }
  if (!are_like_lists(left, right)) fail_operands("<", left, right);
  const List& a = left.list();
  const List& b = right.list();
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (!equal(a[i], b[i], budget)) return compare(a[i], b[i], budget);
  }
  return a.size() <=> b.size();
}

bool contains(const Value& whole, const Value& part, Budget& budget) {
  if (whole.is_text()) return find_first(whole.text().view(), part.text().view(), 0, budget) != std::string_view::npos;
  if (whole.is_dict()) return look_up(whole.dict(), part, budget) != nullptr;
  const Value items = iterate(whole, budget);
  return std::ranges::any_of(items.list(), [&](const Value& item) { return equal(item, part, budget); });
}

}  // namespace

Value operate(Operator op, const Value& left, const Value& right, Budget& budget) {
  switch (op) {
    case Operator::kAdd: return add(left, right, budget);
    case Operator::kMultiply: return multiply(left, right, budget);
    case Operator::kModulo:
      return left.is_text() ? format_percent(left.text(), right, budget) : arithmetic(op, left, right);
    case Operator::kConcatenate: return concatenate(to_text(left, budget), to_text(right, budget), budget);
    case Operator::kEqual: return equal(left, right, budget);
    case Operator::kNotEqual: return !equal(left, right, budget);
    case Operator::kLess: return std::is_lt(compare(left, right, budget));
    case Operator::kLessOrEqual: return std::is_lteq(compare(left, right, budget));
    case Operator::kGreater: return std::is_gt(compare(left, right, budget));
    case Operator::kGreaterOrEqual: return std::is_gteq(compare(left, right, budget));
    case Operator::kIn: return contains(right, left, budget);
    case Operator::kNotIn: return !contains(right, left, budget);
    default: return arithmetic(op, left, right);
  }
}

Value negate(const Value& value) {
  if (value.is_whole()) return narrow(-Wide{value.integer()});
  return -value.number();
}

int64_t truncate(double number) {
  if (std::isnan(number) || std::abs(number) >= 0x1p63) fail("{} does not fit an integer of 64 bits", number);
  return static_cast<int64_t>(number);
}

bool equal(const Value& left, const Value& right, Budget& budget) {
  budget.step();
  if (left.is_number() && right.is_number()) return std::is_eq(compare(left, right, budget));
  if (left.kind() != right.kind()) return false;
  if (left.is_text()) return left.text().size() == right.text().size() && std::is_eq(compare(left, right, budget));
  if (left.is_object()) return &left.object() == &right.object();
  if (left.is_list()) {
    const auto same = [&](const Value& a, const Value& b) { return equal(a, b, budget); };
    return are_like_lists(left, right) && std::ranges::equal(left.list(), right.list(), same);
  }
  if (left.is_dict()) {
    const auto shared = [&](const Dict::Entry& entry) {
      const Value* other = look_up(right.dict(), entry.first, budget);
      return other != nullptr && equal(entry.second, *other, budget);
    };
    return left.dict().size() == right.dict().size() && std::ranges::all_of(left.dict().entries(), shared);
  }
  return true;
}

bool less(const Value& left, const Value& right, Budget& budget) { return std::is_lt(compare(left, right, budget)); }

std::vector<size_t> sorted_order(const List& keys, bool descending, Budget& budget) {
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return descending ? less(keys[b], keys[a], budget) : less(keys[a], keys[b], budget);
  });
  return order;
}

}  // namespace lamina::jinja
