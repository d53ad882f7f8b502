#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/token.h"

namespace lamina::grammar {

struct TokenIndex;

// A model's tokens, indexed for masks. Build it once for a model; all grammars and threads share it.
class Vocabulary {
 public:
  enum class Role : uint8_t {
    kText,     // matches its bytes, and a token terminal that names it; never allowed if it has no bytes
    kControl,  // matches only token terminals
    kEnd,      // allowed exactly when the grammar is complete
  };

  struct Entry {
    std::string bytes;
    Role role = Role::kText;
  };

  explicit Vocabulary(std::vector<Entry> entries);
  ~Vocabulary();

  // From a Tokenizer, or anything else with these four methods.
  template <typename Source>
  static std::shared_ptr<const Vocabulary> of(const Source& source) {
    std::vector<Entry> entries(source.size());
    for (Token token = 0; token < std::ssize(entries); ++token) {
      entries[token].bytes = source.piece(token);
      if (source.is_control(token)) entries[token].role = Role::kControl;
      if (source.ends_generation(token)) entries[token].role = Role::kEnd;
    }
    return std::make_shared<const Vocabulary>(std::move(entries));
  }

  size_t size() const { return entries_.size(); }
  bool contains(Token token) const { return token >= 0 && token < std::ssize(entries_); }
  const Entry& operator[](Token token) const { return entries_[token]; }

  // The token with exactly this spelling. Of several, a control or end token comes first.
  std::optional<Token> find(std::string_view bytes) const;

  const TokenIndex& index() const { return *index_; }

 private:
  std::vector<Entry> entries_;
  std::vector<Token> sorted_;  // by bytes
  std::unique_ptr<const TokenIndex> index_;
};

}  // namespace lamina::grammar
