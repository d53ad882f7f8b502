#pragma once

#include <compare>
#include <cstdint>
#include <limits>

#include "text/grammar/regular/language.h"

namespace lamina::grammar {

using Number = long double;  // on x86-64 and Arm Linux it holds every 64-bit integer and every double

// Exclusive bounds are kept as the next Number inside them.
struct Interval {
  Number least = -std::numeric_limits<Number>::infinity();
  Number most = std::numeric_limits<Number>::infinity();

  bool contains(Number number) const { return least <= number && number <= most; }
  Interval operator&(const Interval& other) const;
  bool empty() const { return least > most; }
  auto operator<=>(const Interval&) const = default;
};

// The number digits / 10^decimals.
struct Divisor {
  explicit Divisor(double value);  // an Error unless it is positive and has few digits
  bool divides(Number number) const;
  auto operator<=>(const Divisor&) const = default;

  uint32_t digits = 1;
  uint32_t decimals = 0;
};

// Numbers as JSON writes them, with no exponent. They stay within the interval when a reader rounds them to doubles.
Language number_language(const Interval& interval, std::span<const Divisor> divisors, bool is_integer, Budget& budget);

}  // namespace lamina::grammar
