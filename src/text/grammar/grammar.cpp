#include "text/grammar/grammar.h"

#include "text/grammar/matching/masks.h"

namespace lamina::grammar {

struct Grammar::Cache {
  explicit Cache(const Grammar& grammar)
      : automaton(*grammar.network_), masks(automaton, grammar.vocabulary_->index()) {}

  size_t bytes() const { return automaton.bytes() + masks.bytes(); }

  Automaton automaton;
  Masks masks;
  size_t adopted_bytes = 0;  // what matchers brought along, which a fresh cache would need again
};

Grammar::Grammar(Network network, std::shared_ptr<const Vocabulary> vocabulary, size_t cache_bytes)
    : network_(std::make_unique<const Network>(std::move(network))),
      vocabulary_(std::move(vocabulary)),
      cache_bytes_(cache_bytes),
      cache_(std::make_shared<Cache>(*this)) {}

Grammar::~Grammar() = default;

Matcher::Matcher(std::shared_ptr<const Grammar> grammar) : grammar_(std::move(grammar)) {
  const std::unique_lock lock = enter();
  state_ = cache_->automaton.start();
}

// Takes the lock, moves to a cache that has room, and grants the work of one call.
std::unique_lock<std::mutex> Matcher::enter() const {
  std::unique_lock lock(grammar_->mutex_);
  std::shared_ptr<Grammar::Cache>& current = grammar_->cache_;
  if (current->bytes() > grammar_->cache_bytes_ + std::min(current->adopted_bytes, kCacheBytes)) {
    current = std::make_shared<Grammar::Cache>(*grammar_);
  }
  if (cache_ && cache_ != current) {
    current->automaton.budget().refill(kMostTokenSteps);
    const size_t before = current->bytes();
    state_ = current->automaton.adopt(cache_->automaton, state_);
    current->adopted_bytes += current->bytes() - before;
  }
  cache_ = current;
  current->automaton.budget().refill(steps_left_);
  return lock;
}

std::shared_ptr<const TokenMask> Matcher::mask() const {
  const std::unique_lock lock = enter();
  std::shared_ptr<const TokenMask> mask = cache_->masks.of(state_);
  steps_left_ = cache_->automaton.budget().left();
  return mask;
}

bool Matcher::allows(Token token) const {
  enter();  // so that the copies need not move to a new cache again and again
  return Matcher(*this).accept(token);
}

bool Matcher::accept(Token token) {
  const Vocabulary& vocabulary = grammar_->vocabulary();
  if (!vocabulary.contains(token)) return false;
  const std::unique_lock lock = enter();
  Automaton& automaton = cache_->automaton;
  const auto& [bytes, role] = vocabulary[token];
  if (role == Vocabulary::Role::kEnd) {
    if (!automaton.is_complete(state_)) return false;
    state_ = Automaton::kDead;
    has_ended_ = true;
    return true;
  }
  if (!vocabulary.index().terminals.contains(token)) return false;

  Automaton::State next = role == Vocabulary::Role::kText ? state_ : Automaton::kDead;
  for (size_t i = 0; i < bytes.size() && next != Automaton::kDead; ++i) next = automaton.next(next, bytes[i]);
  next = automaton.after_terminal(state_, token, next);
  if (next == Automaton::kDead) return false;
  state_ = next;
  steps_left_ = std::min(automaton.budget().left() + kStepsPerToken, kMostTokenSteps);
  return true;
}

bool Matcher::is_complete() const {
  const std::unique_lock lock = enter();
  return has_ended_ || cache_->automaton.is_complete(state_);
}

}  // namespace lamina::grammar
