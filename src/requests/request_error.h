#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "engine/jobs.h"

namespace lamina {

// An Error that already says what in a request is to blame.
class RequestError : public Error {
 public:
  using Error::Error;

  struct Overflow {
    size_t prompt;
    size_t context;
  };

  std::string field;                 // if it is one
  std::optional<Overflow> overflow;  // for a prompt that is too long
};

// The engine took the request, and could not finish it.
class JobFailure : public RequestError {
 public:
  using Blame = event::Finished::Blame;

  explicit JobFailure(const event::Finished& end) : RequestError(end.error), blame(end.blame) {}

  Blame blame;
};

}  // namespace lamina
