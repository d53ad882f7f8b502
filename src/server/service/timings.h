#pragma once

#include "server/service/generation.h"

// How llama-server tells of speed, on its own routes and on OpenAI's.
namespace lamina::server {

// Of choices that ran together and have ended. The prompt counts once.
Json describe_timings(std::span<const Answer> answers);
Json describe_progress(const event::Progress& progress);

}  // namespace lamina::server
