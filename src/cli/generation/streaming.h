#pragma once

#include <exception>

#include "engine/engine.h"

namespace lamina::cli {

// Tells, on standard error, what computes and how much memory it may come to use.
void announce(const EngineInfo& info);

struct Reply {
  std::string text;
  size_t tokens = 0;
  bool interrupted = false;
  std::exception_ptr failure;  // what ended it early, for the caller to throw once the text is safe
};

// Prints the reply as it comes, then its speeds on standard error. Ctrl-C ends it early. A refusal is an Error.
Reply stream_reply(Engine& engine, GenerateJob job);

}  // namespace lamina::cli
