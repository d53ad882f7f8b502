#include "text/tokenizer/algorithm.h"

#include <algorithm>

namespace lamina::tokenizer {

void emit_unknown(const Vocabulary& vocabulary, Token unknown, std::string_view text, size_t offset, Encoding& out) {
  if (std::all_of(text.begin(), text.end(), [&](char byte) { return vocabulary.fallback(byte) != kNoToken; })) {
    for (const char byte : text) emit(vocabulary.fallback(byte), ++offset, out);
  } else if (!out.tokens.empty() && out.tokens.back() == unknown) {
    out.ends.back() = offset + text.size();
  } else if (unknown != kNoToken) {
    emit(unknown, offset + text.size(), out);
  }
}

}  // namespace lamina::tokenizer
