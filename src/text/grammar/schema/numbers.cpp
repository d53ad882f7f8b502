#include "text/grammar/schema/numbers.h"

#include <array>
#include <charconv>
#include <cmath>

#include "text/grammar/regular/pattern.h"

namespace lamina::grammar {
namespace {

constexpr size_t kUsualDigits = 20;  // on each side of the point; a bound keeps a model from looping
constexpr uint32_t kLargestDivisor = 1000;

struct Decimal {
  // The fewest digits that identify the value, and all digits of a whole number.
  template <typename Float>
  explicit Decimal(Float value) : is_negative(value < 0) {
    std::array<char, 512> buffer{};  // a double has up to 309 digits before the point, or 324 after it
    const char* end = std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::fixed).ptr;
    const std::string_view text(buffer.data(), end);
    whole = text.substr(0, text.find('.'));
    if (whole.size() < text.size()) fraction = text.substr(whole.size() + 1);
  }

  bool is_negative;
  std::string whole;
  std::string fraction;
};

// Of well-formed numbers with up to `decimals` digits after the point, those that are at least the bound, or with
// `is_upper` at most.
Language within_bound(const Decimal& bound, bool is_upper, size_t decimals, Budget& budget) {
  enum Order : uint32_t { kLess, kEqual, kGreater };  // of the magnitudes, by the digits so far
  const auto compare = [](auto a, auto b) { return a < b ? kLess : a == b ? kEqual : kGreater; };
  const auto visit = [&](const Language::Key& key, const Language::AddEdge& add_edge) {
    const auto [is_negative, in_fraction, place, order] = std::array{key[0], key[1], key[2], key[3]};
    const std::string& digits = in_fraction != 0 ? bound.fraction : bound.whole;
    const uint32_t so_far = in_fraction != 0 || place == digits.size() ? order : compare(place, digits.size());
    if (in_fraction == 0 && place == 0) add_edge('-', '-', {1, 0, 0, kEqual});
    if (in_fraction == 0) add_edge('.', '.', {is_negative, 1, 0, so_far});
    const uint32_t next_place = std::min<uint32_t>(place + 1, digits.size() + 1);
    for (char digit = '0'; digit <= '9' && (in_fraction == 0 || place < decimals); ++digit) {
      const uint32_t next_order = order == kEqual ? compare(digit, place < digits.size() ? digits[place] : '0') : order;
      add_edge(digit, digit, {is_negative, in_fraction, next_place, next_order});
    }
    const bool bound_goes_on = (in_fraction != 0 ? place : 0) < bound.fraction.size();
    const uint32_t magnitude = so_far == kEqual && bound_goes_on ? kLess : so_far;
    if ((is_negative != 0) != bound.is_negative) return (is_negative != 0) == is_upper;
    return magnitude != (is_upper == bound.is_negative ? kLess : kGreater);
  };
  return Language::explore({0, 0, 0, kEqual}, visit, budget);
}

Language multiples_of(const Divisor& divisor, Budget& budget) {
  const auto visit = [&](const Language::Key& key, const Language::AddEdge& add_edge) {
    const auto [remainder, in_fraction, decimals] = std::array{key[0], key[1], key[2]};
    add_edge('-', '-', key);
    if (divisor.decimals > 0) add_edge('.', '.', {remainder, 1, decimals});
    for (uint32_t digit = 0; digit < 10 && (in_fraction == 0 || decimals < divisor.decimals); ++digit) {
      add_edge('0' + digit, '0' + digit,
               {(remainder * 10 + digit) % divisor.digits, in_fraction, decimals + in_fraction});
    }
    uint32_t scaled = remainder;
    for (uint32_t i = decimals; i < divisor.decimals; ++i) scaled = scaled * 10 % divisor.digits;
    return scaled == 0;
  };
  return Language::explore({0, 0, 0}, visit, budget);
}

// The nearest whole number, or else double, that is not outside the bound.
Decimal inside(Number bound, bool is_upper, bool is_integer) {
  if (is_integer) return Decimal(is_upper ? std::floor(bound) : std::ceil(bound));
  const auto near = static_cast<double>(bound);
  const bool is_outside = is_upper ? near > bound : near < bound;
  return Decimal(is_outside ? std::nextafter(near, is_upper ? -HUGE_VAL : HUGE_VAL) : near);
}

}  // namespace

Interval Interval::operator&(const Interval& other) const {
  return {std::max(least, other.least), std::min(most, other.most)};
}

Divisor::Divisor(double value) {
  const Decimal decimal(value);
  decimals = decimal.fraction.size();
  const std::string text = decimal.whole + decimal.fraction;
  const bool fits = std::from_chars(text.data(), text.data() + text.size(), digits).ec == std::errc();
  if (value <= 0 || !fits || digits > kLargestDivisor || decimals > kUsualDigits) {
    fail("without its point, this must be a number from 1 to {}, such as 5 or 0.25", kLargestDivisor);
  }
}

bool Divisor::divides(Number number) const {
  const Decimal decimal = number == std::floor(number) ? Decimal(number) : Decimal(static_cast<double>(number));
  if (decimal.fraction.size() > decimals) return false;
  uint32_t remainder = 0;
  for (const char digit : decimal.whole + decimal.fraction + std::string(decimals - decimal.fraction.size(), '0')) {
    remainder = (remainder * 10 + (digit - '0')) % digits;
  }
  return remainder == 0;
}

Language number_language(const Interval& interval, std::span<const Divisor> divisors, bool is_integer, Budget& budget) {
  constexpr Number kLargest = std::numeric_limits<double>::max();
  if (interval.least > kLargest || interval.most < -kLargest) return Language::of({}, budget);
  std::vector<std::pair<Decimal, bool>> bounds;
  size_t whole_digits = kUsualDigits;
  size_t fraction_digits = kUsualDigits;
  for (const bool is_upper : {false, true}) {
    const Number value = is_upper ? interval.most : interval.least;
    if (std::isinf(value)) continue;
    const Decimal bound = inside(value, is_upper, is_integer);
    bounds.emplace_back(bound, is_upper);
    // More digits are needed where the interval lies far from zero, or very near it.
    if (bound.is_negative == is_upper) whole_digits = std::max(whole_digits, bound.whole.size() + 1);
    if (bound.is_negative != is_upper) fraction_digits = std::max(fraction_digits, bound.fraction.size());
  }

  const std::string fraction = is_integer ? "" : fmt::format(R"((\.\d{{1,{}}})?)", fraction_digits);
  Language language = pattern_language(fmt::format(R"(^-?(0|[1-9]\d{{0,{}}}){}$)", whole_digits - 1, fraction), budget);
  for (const auto& [bound, is_upper] : bounds) {
    language = language.intersection(within_bound(bound, is_upper, is_integer ? 0 : fraction_digits, budget), budget);
  }
  for (const Divisor& divisor : divisors) language = language.intersection(multiples_of(divisor, budget), budget);
  return language;
}

}  // namespace lamina::grammar
