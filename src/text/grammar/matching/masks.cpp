#include "text/grammar/matching/masks.h"

namespace lamina::grammar {

Masks::PlainStep Masks::follow_plain_character(State state) {
  PlainStep step{.takes_all = true};
  std::vector<std::pair<uint8_t, State>> places{{0, state}};  // in kPlainEdges and in the automaton
  for (size_t i = 0; i < places.size() && step.takes_all; ++i) {
    const auto [from, source] = places[i];
    const size_t row = automaton_.row(source);
    const State* successors = automaton_.table() + row;
    for (const PlainEdge& edge : kPlainEdges) {
      if (edge.from != from) continue;
      for (size_t byte = edge.first; byte <= edge.last; ++byte) {
        if (byte > edge.first && successors[byte] == successors[byte - 1]) continue;
        const std::pair place(edge.to, successors[byte]);
        automaton_.budget().spend(1 + places.size() / 8);
        step.takes_all &= place.second != Automaton::kDead;
        step.takes_any |= place.second != Automaton::kDead;
        if (edge.to == 0) {
          step.targets.push_back(place.second);
        } else if (std::find(places.begin(), places.end(), place) == places.end()) {
          places.push_back(place);
        }
      }
    }
  }
  sort_unique(step.targets);
  return step;
}

const Masks::PlainStep& Masks::plain_step(State state) {
  if (const auto found = plain_steps_.find(state); found != plain_steps_.end()) return found->second;
  PlainStep step = follow_plain_character(state);
  bytes_ += 2 * sizeof(PlainStep) + step.targets.capacity() * sizeof(State);
  return plain_steps_[state] = std::move(step);
}

Masks::PlainReach Masks::plain_reach(State state) {
  constexpr size_t kWidestLevel = 512;  // past this, walking the trie is cheaper
  std::vector<State> level{state};      // the states after `length` plain characters
  std::vector<State> next;
  for (size_t length = 0; length < kLongestPlain; ++length) {
    bool takes_all = true;
    bool takes_any = false;
    next.clear();
    for (const State member : level) {
      const PlainStep& step = plain_step(member);
      takes_all &= step.takes_all;
      takes_any |= step.takes_any;
      next.insert(next.end(), step.targets.begin(), step.targets.end());
    }
    if (!takes_all) return {length, !takes_any};
    sort_unique(next);
    if (next == level) break;
    if (next.size() > kWidestLevel) return {length + 1, false};
    std::swap(level, next);
  }
  return {kLongestPlain, true};
}

// Plain tokens of up to `known_length` characters are in the mask already.
void Masks::walk(std::span<const TrieNode> trie, State state, size_t known_length, TokenMask& mask) {
  std::vector<size_t> rows(index_.deepest + 1);  // of the states along the path
  rows[0] = automaton_.row(state);
  for (size_t i = 0; i < trie.size();) {
    const TrieNode& node = trie[i];
    const State next = automaton_.table()[rows[node.depth] + node.byte];
    if (next == Automaton::kDead || node.longest <= known_length) {
      i = node.end;
      continue;
    }
    if (node.token >= 0) mask.add(node.token);
    if (++i != node.end) rows[node.depth + 1] = automaton_.row(next);
  }
}

void Masks::add_terminals(State state, TokenMask& mask) {
  std::vector<Token> excluded;
  for (const Automaton::Thread& thread : automaton_.token_threads(state)) {
    const Network::Instruction& instruction = automaton_.network().instructions[thread.address];
    const auto token = static_cast<Token>(instruction.low);
    if (instruction.op == Network::Op::kOtherToken) {
      excluded.push_back(token);
    } else if (index_.terminals.contains(token)) {
      mask.add(token);
    }
  }
  sort_unique(excluded);
  if (excluded.empty()) return;
  TokenMask others = index_.terminals;
  if (excluded.size() == 1) others.remove(excluded[0]);  // of two, each lets the other pass
  mask.add(others);
}

std::shared_ptr<const TokenMask> Masks::of(State state) {
  if (const auto found = masks_.find(state); found != masks_.end()) return found->second;
  const PlainReach reach = plain_reach(state);
  TokenMask mask = index_.plain_up_to[reach.length];
  if (!reach.is_exact) walk(index_.plain, state, reach.length, mask);
  walk(index_.others, state, 0, mask);
  add_terminals(state, mask);
  if (automaton_.is_complete(state)) {
    for (const Token token : index_.ends) mask.add(token);
  }
  bytes_ += mask.words().size_bytes();
  return masks_[state] = std::make_shared<const TokenMask>(std::move(mask));
}

}  // namespace lamina::grammar
