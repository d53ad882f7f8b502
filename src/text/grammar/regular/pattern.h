#pragma once

#include <string_view>

#include "text/grammar/regular/language.h"

namespace lamina::grammar {

// The texts in which an ECMAScript regular expression finds a match, anywhere unless it has anchors. Look-around, word
// boundaries, back references and Unicode properties are an Error.
Language pattern_language(std::string_view pattern, Budget& budget);

}  // namespace lamina::grammar
