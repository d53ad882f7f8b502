#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "text/grammar/expression.h"

namespace lamina::grammar {

// A grammar as a program for a machine that takes all branches at once. It is no larger than its expressions, and from
// every instruction some text leads to the end. So a text can be completed as long as any branch is alive.
struct Network {
  using Address = uint32_t;
  static constexpr Address kReturn = 0;  // the one kReturn instruction

  enum class Op : uint8_t {
    kReturn,
    kBytes,       // read a byte from `low` to `high`
    kToken,       // read the token `low`
    kOtherToken,  // read any token but `low`
    kFork,        // go to each of branches[low, high)
    kJump,
    kCall,  // call `callee` from `low` to `high` times; only calls that read something count
  };

  struct Instruction {
    Op op = Op::kReturn;
    uint32_t low = 0;
    uint32_t high = 0;
    Address callee = 0;
    Address next = kReturn;
  };

  std::vector<Instruction> instructions;
  std::vector<Address> branches;
  Address start = 0;
};

// For each node, whether any text matches it.
std::vector<bool> find_matchable(std::span<const Node> nodes);

Network make_network(std::span<const Node> nodes, Expression root);

}  // namespace lamina::grammar
