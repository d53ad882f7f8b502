#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "base/token.h"
#include "text/grammar/interner.h"
#include "text/grammar/limits.h"
#include "text/grammar/matching/network.h"

namespace lamina::grammar {

// Earley's recognizer, memoized into a deterministic automaton over bytes whose states are made as they are reached.
//
// A state is a set of threads. Where an Earley item has the position at which its rule began, a thread has a frame: the
// set of callers that waited there. Frames and states are known by their content, not their position, so they repeat
// wherever the grammar is regular, and a byte then costs one look-up in a table.
class Automaton {
 public:
  using State = uint32_t;
  static constexpr State kDead = 0;  // every other state can be completed

  struct Thread {
    Network::Address address;
    uint32_t count;  // of the calls that a kCall at this address has finished
    uint32_t frame;
    auto operator<=>(const Thread&) const = default;
  };

  explicit Automaton(const Network& network);

  State start();
  // Where in table() the successors of the state begin, one for each byte. The table may move.
  size_t row(State state) { return expanded(state).row; }
  const State* table() const { return table_.data(); }
  State next(State state, uint8_t byte) {
    const size_t first = row(state);
    return table_[first + byte];
  }
  bool is_complete(State state) { return expanded(state).is_complete; }

  // The threads of the state that wait at a token terminal. Valid until the next call.
  std::span<const Thread> token_threads(State state) { return expanded(state).token_threads; }
  // The state after a token terminal has read the token, joined with `also`.
  State after_terminal(State state, Token token, State also);

  // A state of another automaton over the same network.
  State adopt(const Automaton& other, State state);

  const Network& network() const { return network_; }
  Budget& budget() { return budget_; }
  size_t bytes() const;

 private:
  static constexpr size_t kNotExpanded = SIZE_MAX;
  static constexpr uint32_t kBottom = 0;  // the frame whose return completes the text
  // Marks a frame that began at the present position and has no number yet. The other bits name its callee.
  static constexpr uint32_t kOpen = 1U << 31;

  struct Expansion {
    size_t row = kNotExpanded;
    bool is_complete = false;
    std::vector<Thread> token_threads;
  };

  struct Caller {
    uint32_t callee;
    Thread resume;
    auto operator<=>(const Caller&) const = default;
  };

  const Expansion& expanded(State state) {
    if (expansions_[state].row == kNotExpanded) expand(state);
    return expansions_[state];
  }

  void expand(State state);
  bool run_until_reading(State state);
  void spawn(const Thread& thread);
  void call(const Thread& thread);
  void resume_callers(uint32_t frame);
  void close_frames();
  size_t add_row();

  State intern_state(std::vector<Thread>& threads);
  uint32_t intern_frame(uint32_t callee, std::vector<Caller>& callers);
  std::vector<Thread> threads_of(State state) const;
  std::vector<Caller> callers_of(uint32_t frame) const;

  const Network& network_;
  Budget budget_{kMostTokenSteps, "the grammar is too ambiguous to follow; leave fewer ways to read the same text"};
  Interner states_;  // the threads just after a byte was read
  Interner frames_;  // a callee, then callers; those that name another callee are there for left recursion
  std::vector<Expansion> expansions_;
  std::vector<State> table_;
  size_t token_thread_count_ = 0;

  // Working space of `expand`.
  Interner threads_;
  Interner callees_;
  std::vector<Caller> callers_;
  std::vector<Thread> readers_;
  std::vector<uint32_t> key_;
};

}  // namespace lamina::grammar
