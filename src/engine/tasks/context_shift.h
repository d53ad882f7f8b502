#pragma once

#include "engine/jobs.h"

namespace lamina {

// How many tokens after the opening to drop from a conversation of `length` tokens, so that it is shorter than
// `context`. The turns are sorted.
//
// The cuts are those that a conversation growing token by token would have made, each from the turns known by then.
// So a longer conversation is cut at the same places, and finds the shortened one in the cache. No cut passes
// the start of a turn if the rest fits from there.
size_t tokens_to_drop(const ContextShift& shift, size_t length, size_t context);

}  // namespace lamina
