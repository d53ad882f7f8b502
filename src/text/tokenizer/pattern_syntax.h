#pragma once

#include <string>
#include <string_view>

namespace lamina::tokenizer {

// Tokenizers publish their patterns for Oniguruma. This gives the PCRE2 pattern that matches the same, or an Error.
std::string to_pcre2_syntax(std::string_view pattern);

}  // namespace lamina::tokenizer
