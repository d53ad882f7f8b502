#pragma once

#include <memory>

#include "text/replies/syntax.h"
#include "text/replies/tools.h"

namespace lamina::replies {

// Turns one call's arguments into a JSON object as they come.
class ArgumentReader {
 public:
  enum class State { open, complete, broken };

  // The syntax and the toolbox outlive the reader.
  static std::unique_ptr<ArgumentReader> of(const Syntax& syntax, const Toolbox& toolbox, size_t tool);
  virtual ~ArgumentReader() = default;

  // Takes a step from the start of some input, and adds to `json`.
  virtual Taken step(Input input, std::string& json) = 0;
  State state() const { return state_; }

 protected:
  size_t end(State state) {
    state_ = state;
    return 0;
  }

 private:
  State state_ = State::open;
};

}  // namespace lamina::replies
