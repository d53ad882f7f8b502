#pragma once

#include <string>

#include "text/tokenizer/tokenizer.h"

namespace lamina {

// Decodes tokens as they arrive, into text that is always valid UTF-8: an incomplete character waits for the next
// token, bytes that form no character become U+FFFD, and control tokens are hidden.
class TextStream {
 public:
  // With `starts_text`, the space that the tokenizer puts before a text is dropped. The tokenizer outlives the stream.
  TextStream(const Tokenizer& tokenizer, bool starts_text) : tokenizer_(&tokenizer), at_start_(starts_text) {}

  std::string push(Token token);
  std::string finish();

 private:
  const Tokenizer* tokenizer_;
  bool at_start_;
  std::string held_;
};

}  // namespace lamina
