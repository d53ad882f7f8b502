#pragma once

#include "text/jinja/value.h"

// Python's arithmetic and comparisons. Integers have 64 bits, and overflow is an Error.
namespace lamina::jinja {

enum class Operator {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kConcatenate,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,
  kNotIn,
};

Value operate(Operator op, const Value& left, const Value& right, Budget& budget);
Value negate(const Value& value);
int64_t truncate(double number);

bool equal(const Value& left, const Value& right, Budget& budget);
bool less(const Value& left, const Value& right, Budget& budget);
// The indices of `keys` in sorted order; equal keys keep theirs.
std::vector<size_t> sorted_order(const List& keys, bool descending, Budget& budget);

}  // namespace lamina::jinja
