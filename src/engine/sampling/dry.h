#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "engine/sampling/sampling_settings.h"

namespace lamina {

// The bytes of a token.
using Spelling = std::function<std::string_view(Token)>;

// "Don't repeat yourself": lowers the logit of each token that followed an earlier occurrence of the history's end.
// The time is linear in the window. Without a spelling there are no sequence breakers.
void penalize_repetitions(std::span<float> logits, std::span<const Token> history, const SamplingSettings& settings,
                          const Spelling& spelling);

}  // namespace lamina
