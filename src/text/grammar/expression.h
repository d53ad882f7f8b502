#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/error.h"

namespace lamina::grammar {

enum Expression : uint32_t {};  // the index of a Node

inline constexpr uint32_t kUnbounded = UINT32_MAX;

struct Node {
  enum class Kind : uint8_t {
    kBytes,       // one byte from `low` to `high`
    kToken,       // the token `low`
    kOtherToken,  // any token but `low`
    kSequence,
    kChoice,
    kRepeat,  // its operand, `low` to `high` times
    kRule,    // its operand, which may be made later
  };

  Kind kind;
  uint32_t low = 0;
  uint32_t high = 0;
  std::vector<Expression> operands;
};

// Counts steps of work, so that no input can take long.
class Budget {
 public:
  Budget(size_t steps, const char* complaint) : left_(steps), complaint_(complaint) {}

  void spend(size_t steps) {
    if (steps > left_) fail("{}", complaint_);
    left_ -= steps;
  }
  size_t left() const { return left_; }
  void refill(size_t steps) { left_ = steps; }

 private:
  size_t left_;
  const char* complaint_;
};

}  // namespace lamina::grammar
