#pragma once

#include <cstddef>
#include <string>

namespace lamina {

// Which earlier tokens a token attends to. `first_seen` never falls as the position grows, so a row that has left the
// reach of a sequence's next token is never needed by that sequence again.
struct Reach {
  enum class Kind { all, window, chunk };

  Kind kind = Kind::all;
  size_t size = 0;

  static Reach all() { return {}; }
  static Reach window(size_t tokens) { return {Kind::window, tokens}; }  // counting the token itself
  static Reach chunk(size_t tokens) { return {Kind::chunk, tokens}; }

  size_t first_seen(size_t position) const {
    if (kind == Kind::all || position < size) return 0;
    return kind == Kind::window ? position + 1 - size : position - position % size;
  }

  std::string describe() const {
    if (kind == Kind::all) return "all tokens";
    return (kind == Kind::window ? "window of " : "chunk of ") + std::to_string(size);
  }

  bool operator==(const Reach&) const = default;
};

}  // namespace lamina
