#pragma once

#include "text/jinja/template.h"
#include "text/tokenizer/tokenizer.h"

// Which markers in a rendered conversation stay text.
namespace lamina::chat {

// The spellings of the control tokens that begin a text, end generation, or frame the turns of a sample conversation.
// If the template refuses every sample, those of all control tokens.
std::vector<std::string> turn_markers(const jinja::Template& format, const jinja::Dict& token_variables,
                                      const Tokenizer& tokenizer);

// All that has an origin, but of the assistant's messages only what spells one of the `markers`.
std::vector<ByteRange> plain_ranges(const jinja::Text& text, const jinja::List& messages,
                                    std::span<const std::string> markers);

}  // namespace lamina::chat
