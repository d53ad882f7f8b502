#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/strings.h"

namespace lamina::jinja {
namespace {

// Reads all of a string as a number, apart from white space, a plus sign and underscores.
template <typename Number, typename... Base>
std::optional<Number> read_number(const Text& text, Budget& budget, Base... base) {
  budget.step(text.size());
  std::string digits(strip(text, nullptr, Side::kBoth, budget).view());
  std::erase(digits, '_');
  const char* end = digits.data() + digits.size();
  Number number{};
  const auto [stop, error] = std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), end, number, base...);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

std::optional<double> as_float(const Value& value, Budget& budget) {
  value.require_defined();
  if (value.is_text()) return read_number<double>(value.text(), budget);
  return value.is_number() ? std::optional(value.number()) : std::nullopt;
}

Value to_float(const Call& call) {
  const std::optional<double> number = as_float(call.self, call.budget);
  return number ? *number : call.get(0, 0.0);
}

Value to_integer(const Call& call) {
  if (call.self.is_whole()) return call.self.integer();
  if (call.self.is_text()) {
    const int64_t base = call.get(1, 10).integer();
    if (base < 2 || base > 36) fail("the base is {}, but must be from 2 to 36", base);
    Text digits = call.self.text();
    if (base == 16 && digits.view().starts_with("0x")) digits = digits.slice(2, digits.size());
    if (const auto number = read_number<int64_t>(digits, call.budget, static_cast<int>(base))) return *number;
  }
  const std::optional<double> number = as_float(call.self, call.budget);
  return number && std::isfinite(*number) ? truncate(*number) : call.get(0, 0);
}

Value rounded(const Call& call) {
  constexpr int64_t kMostDigits = 300;
  const int64_t digits = std::clamp(call.get(0, 0).integer(), -kMostDigits, kMostDigits);
  const Text method = call.get(1, "common").text();
  const double number = call.self.number();
  const double scale = std::pow(10.0, digits);
  // Python rounds to an integer here, which has no negative zero.
  if (method.view() == "ceil") return std::ceil(number * scale) / scale + 0.0;
  if (method.view() == "floor") return std::floor(number * scale) / scale + 0.0;
  if (method.view() != "common") fail("the method of rounding must be common, ceil or floor");
  if (digits < 0) {
    const double unit = std::pow(10.0, -digits);
    const double result = std::nearbyint(number / unit) * unit;
    return call.self.is_whole() ? Value(truncate(result)) : Value(result);
  }
  if (call.self.is_whole()) return call.self.integer();
  // Through decimal digits, because 2.675 is below the half and 2.675 * 100 is not.
  return read_number<double>(Text(fmt::format("{:.{}f}", number, digits)), call.budget).value_or(number);
}

Value absolute(const Call& call) {
  if (!call.self.is_whole()) return std::abs(call.self.number());
  return call.self.integer() < 0 ? negate(call.self) : call.self.integer();
}

Value or_default(const Call& call) {
  return call.self.is_undefined() || (call.flag(1) && !call.self.truthy()) ? call.get(0, Text()) : call.self;
}

Value count(const Call& call) { return length(call.self, call.budget); }

Value attribute(const Call& call) {
  if (!call.self.is_dict()) return get_attribute(call.self, call[0], call.budget);
  return find_method(call.self, call[0].text()).value_or(Value::undefined(call[0].text()));
}

constexpr auto kValueFilters = std::to_array<Builtin>({
    {"abs", {}, absolute},
    {"attr", {"name"}, attribute},
    {"count", {}, count},
    {"d", {"default_value", "boolean"}, or_default},
    {"default", {"default_value", "boolean"}, or_default},
    {"float", {"default"}, to_float},
    {"int", {"default", "base"}, to_integer},
    {"length", {}, count},
    {"round", {"precision", "method"}, rounded},
});

}  // namespace

std::span<const Builtin> value_filters() { return kValueFilters; }

}  // namespace lamina::jinja
