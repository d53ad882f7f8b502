#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "base/token.h"
#include "text/grammar/limits.h"
#include "text/grammar/token_mask.h"
#include "text/grammar/vocabulary.h"

namespace lamina::grammar {

struct Network;

// A compiled grammar, as Builder::build makes it. Any number of matchers and threads may share one, and with it the
// states and masks that any of them has computed.
class Grammar {
 public:
  Grammar(Network network, std::shared_ptr<const Vocabulary> vocabulary, size_t cache_bytes);
  ~Grammar();

  const Vocabulary& vocabulary() const { return *vocabulary_; }

 private:
  friend class Matcher;
  struct Cache;

  std::unique_ptr<const Network> network_;
  std::shared_ptr<const Vocabulary> vocabulary_;
  size_t cache_bytes_;
  mutable std::mutex mutex_;  // guards every Cache of this grammar
  mutable std::shared_ptr<Cache> cache_;
};

// One sequence's place in a grammar. A copy is a few words, and goes its own way. One thread at a time
// may use a matcher. Any call may throw an Error if the grammar is too ambiguous to follow within kMostTokenSteps; the
// matcher then stays where it was, and others are unharmed.
class Matcher {
 public:
  explicit Matcher(std::shared_ptr<const Grammar> grammar);

  // The tokens that may come next. It is empty only after an end token, or if the vocabulary cannot spell what must
  // come.
  std::shared_ptr<const TokenMask> mask() const;
  // The same as mask()->contains(token), without computing a mask.
  bool allows(Token token) const;
  // Moves past the token if it is allowed, and says whether it was.
  [[nodiscard]] bool accept(Token token);
  // Whether the text may end here, or has ended.
  bool is_complete() const;

 private:
  std::unique_lock<std::mutex> enter() const;

  std::shared_ptr<const Grammar> grammar_;
  // The place moves to the grammar's new cache when the old one is full.
  mutable std::shared_ptr<Grammar::Cache> cache_;
  mutable uint32_t state_ = 0;
  mutable size_t steps_left_ = kMostTokenSteps;
  bool has_ended_ = false;
};

}  // namespace lamina::grammar
