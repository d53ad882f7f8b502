#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "text/grammar/matching/automaton.h"
#include "text/grammar/matching/token_index.h"

namespace lamina::grammar {

// The tokens that each state of an automaton allows, computed when first asked for.
class Masks {
 public:
  using State = Automaton::State;

  Masks(Automaton& automaton, const TokenIndex& index) : automaton_(automaton), index_(index) {}

  std::shared_ptr<const TokenMask> of(State state);
  size_t bytes() const { return bytes_; }

 private:
  // What a state does with one plain character.
  struct PlainStep {
    bool takes_all = false;
    bool takes_any = false;
    std::vector<State> targets;  // with `takes_all`
  };

  // All plain text up to this length is allowed; if it `is_exact`, no longer plain token is.
  struct PlainReach {
    size_t length;
    bool is_exact;
  };

  const PlainStep& plain_step(State state);
  PlainStep follow_plain_character(State state);
  PlainReach plain_reach(State state);
  void walk(std::span<const TrieNode> trie, State state, size_t known_length, TokenMask& mask);
  void add_terminals(State state, TokenMask& mask);

  Automaton& automaton_;
  const TokenIndex& index_;
  std::unordered_map<State, std::shared_ptr<const TokenMask>> masks_;
  std::unordered_map<State, PlainStep> plain_steps_;
  size_t bytes_ = 0;
};

}  // namespace lamina::grammar
