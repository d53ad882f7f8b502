#pragma once

#include <cstdint>

namespace lamina {

// The values of `tokenizer.ggml.token_type`.
enum TokenType : int64_t {
  kUndefinedToken,
  kNormalToken,
  kUnknownToken,
  kControlToken,
  kUserDefinedToken,
  kUnusedToken,
  kByteToken,
};

}  // namespace lamina
