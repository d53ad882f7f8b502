#include "text/grammar/matching/network.h"

#include <numeric>

namespace lamina::grammar {
namespace {

using Kind = Node::Kind;

// Which nodes match some text, or without `may_read` the empty text. Each node waits for enough of its operands.
std::vector<bool> propagate(std::span<const Node> nodes, bool may_read) {
  std::vector<uint32_t> first_user(nodes.size() + 1);
  for (const Node& node : nodes) {
    for (const Expression operand : node.operands) ++first_user[operand];
  }
  std::partial_sum(first_user.begin(), first_user.end(), first_user.begin());
  std::vector<uint32_t> users(first_user.back());
  std::vector<uint32_t> missing(nodes.size(), 1);
  std::vector<uint32_t> ready;
  for (uint32_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    for (const Expression operand : node.operands) users[--first_user[operand]] = i;
    if (node.kind == Kind::kSequence) missing[i] = node.operands.size();
    if (node.kind == Kind::kRepeat ? node.low == 0 : may_read && node.kind <= Kind::kOtherToken) missing[i] = 0;
    if (missing[i] == 0) ready.push_back(i);
  }
  std::vector<bool> holds(nodes.size());
  while (!ready.empty()) {
    const uint32_t node = ready.back();
    ready.pop_back();
    holds[node] = true;
    for (uint32_t i = first_user[node]; i < first_user[node + 1]; ++i) {
      if (missing[users[i]] == 0) continue;
      if (--missing[users[i]] == 0) ready.push_back(users[i]);
    }
  }
  return holds;
}

// An expression with one user is written in place. Any other is written once, and called.
class Assembler {
 public:
  explicit Assembler(std::span<const Node> nodes)
      : nodes_(nodes),
        is_matchable_(find_matchable(nodes)),
        is_nullable_(propagate(nodes, false)),
        users_(nodes.size()),
        entries_(nodes.size()) {
    for (const Node& node : nodes) {
      for (const Expression operand : node.operands) ++users_[operand];
    }
  }

  Network assemble(Expression root) && {
    if (!is_matchable_[root]) fail("no text matches the grammar; look for a rule that can never end");
    ++users_[root];
    reserve();  // kReturn
    network_.start = entry(root);
    while (!tasks_.empty()) {
      const Task task = tasks_.back();
      tasks_.pop_back();
      const Instruction instruction = write(task);
      network_.instructions[task.address] = instruction;
    }
    return std::move(network_);
  }

 private:
  using Address = Network::Address;
  using Instruction = Network::Instruction;
  using Op = Network::Op;

  struct Task {
    Expression expression;
    Address address;
    Address next;
  };

  Address reserve(const Instruction& instruction = {}) {
    network_.instructions.push_back(instruction);
    return network_.instructions.size() - 1;
  }

  Address in_place(Expression expression, Address next) {
    tasks_.push_back({expression, reserve(), next});
    return tasks_.back().address;
  }

  Address entry(Expression expression) {
    if (entries_[expression] == 0) entries_[expression] = in_place(expression, Network::kReturn);
    return entries_[expression];
  }

  Instruction call(Expression callee, uint32_t least, uint32_t most, Address next) {
    return {
        .op = Op::kCall, .low = is_nullable_[callee] ? 0 : least, .high = most, .callee = entry(callee), .next = next};
  }

  // The address of code that matches the expression and goes on at `next`.
  Address place(Expression expression, Address next) {
    if (users_[expression] == 1 || nodes_[expression].kind <= Kind::kOtherToken) return in_place(expression, next);
    // A call in last place is a jump, so right recursion needs no stack and is as regular as a loop.
    return next == Network::kReturn ? entry(expression) : reserve(call(expression, 1, 1, next));
  }

  Instruction fork(const std::vector<Address>& branches) {
    const uint32_t first = network_.branches.size();
    network_.branches.insert(network_.branches.end(), branches.begin(), branches.end());
    return {.op = Op::kFork, .low = first, .high = static_cast<uint32_t>(network_.branches.size())};
  }

  Instruction write_repeat(const Node& node, const Task& task) {
    const Expression body = node.operands[0];
    if (!is_matchable_[body]) return {.op = Op::kJump, .next = task.next};
    if (node.high == 1) return fork({place(body, task.next), task.next});
    if (node.high != kUnbounded || node.low > 1) return call(body, node.low, node.high, task.next);
    const Address again = reserve();
    const Address start = place(body, again);
    network_.instructions[again] = fork({start, task.next});
    return {.op = Op::kJump, .next = node.low == 0 ? again : start};
  }

  Instruction write(const Task& task) {
    const Node& node = nodes_[task.expression];
    switch (node.kind) {
      case Kind::kBytes: return {.op = Op::kBytes, .low = node.low, .high = node.high, .next = task.next};
      case Kind::kToken: return {.op = Op::kToken, .low = node.low, .next = task.next};
      case Kind::kOtherToken: return {.op = Op::kOtherToken, .low = node.low, .next = task.next};
      case Kind::kRepeat: return write_repeat(node, task);
      case Kind::kChoice: {
        std::vector<Address> branches;
        for (const Expression operand : node.operands) {
          if (is_matchable_[operand]) branches.push_back(place(operand, task.next));
        }
        return fork(branches);
      }
      case Kind::kSequence:
      case Kind::kRule: break;
    }
    Address next = task.next;
    for (size_t i = node.operands.size(); i-- > 0;) next = place(node.operands[i], next);
    return {.op = Op::kJump, .next = next};
  }

  std::span<const Node> nodes_;
  std::vector<bool> is_matchable_;
  std::vector<bool> is_nullable_;
  std::vector<uint32_t> users_;
  std::vector<Address> entries_;  // 0 until the expression is called
  std::vector<Task> tasks_;
  Network network_;
};

}  // namespace

std::vector<bool> find_matchable(std::span<const Node> nodes) { return propagate(nodes, true); }

Network make_network(std::span<const Node> nodes, Expression root) { return Assembler(nodes).assemble(root); }

}  // namespace lamina::grammar
