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

// What stands for the two texts in `tokenizer.lamina.pair_token_ids`.
inline constexpr int32_t kFirstText = -1;
inline constexpr int32_t kSecondText = -2;

}  // namespace lamina
