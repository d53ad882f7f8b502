#pragma once

#include "engine/engine.h"

namespace lamina::cli {

// Tells, on standard error, what computes and how much memory it may come to use.
void announce(const EngineInfo& info);

struct Reply {
  std::string text;
  bool interrupted = false;
};

// Prints the reply as it comes, then its speeds on standard error. Ctrl-C ends it early; a failure is an Error.
Reply stream_reply(Engine& engine, GenerateJob job);

}  // namespace lamina::cli
