#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "base/error.h"
#include "formats/tokenizer_types.h"
#include "text/tokenizer/tokenizer.h"

namespace lamina {

using Texts = std::vector<std::string>;
using Integers = std::vector<int64_t>;

// Builds a small vocabulary's keys.
struct Sample {
  Metadata keys;
  Texts tokens;
  Integers types;
  std::vector<double> scores;

  Sample& add(const Texts& texts, TokenType type = kNormalToken) {
    for (const std::string& text : texts) {
      scores.push_back(-static_cast<double>(tokens.size()));
      tokens.push_back(text);
      types.push_back(type);
    }
    return set("tokenizer.ggml.tokens", tokens)
        .set("tokenizer.ggml.token_type", types)
        .set("tokenizer.ggml.scores", scores);
  }

  Sample& set(const std::string& key, const Metadata::Entry& entry) {
    keys.set(key, entry);
    return *this;
  }

  int64_t id(const std::string& text) const { return std::find(tokens.begin(), tokens.end(), text) - tokens.begin(); }
  Tokenizer tokenizer() const { return Tokenizer(keys); }

  // The tokens of `text`, as the file writes them.
  Texts cut(std::string_view text, const EncodeOptions& options = {}) const {
    Texts texts;
    for (const Token token : tokenizer().encode(text, options)) texts.push_back(tokens.at(token));
    return texts;
  }
};

// GPT-2's letter for a byte.
inline std::string letter(int byte) {
  const int code = byte <= 32 ? 256 + byte : byte == 173 ? 323 : byte >= 127 && byte <= 160 ? 162 + byte : byte;
  if (code < 128) return {static_cast<char>(code)};
  return {static_cast<char>(0xC0 | code >> 6), static_cast<char>(0x80 | (code & 63))};
}

// A byte's id is its value.
inline Sample byte_level(const Texts& merges, const std::string& rule = "gpt-2") {
  Texts tokens;
  for (int byte = 0; byte < 256; ++byte) tokens.push_back(letter(byte));
  for (std::string merge : merges) tokens.push_back(merge.erase(merge.find(' '), 1));
  return Sample()
      .add(tokens)
      .set("tokenizer.ggml.model", std::string("gpt2"))
      .set("tokenizer.ggml.pre", rule)
      .set("tokenizer.ggml.merges", merges);
}

inline Texts byte_tokens() {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  Texts bytes;
  for (int byte = 0; byte < 256; ++byte) bytes.push_back({'<', '0', 'x', kDigits[byte / 16], kDigits[byte % 16], '>'});
  return bytes;
}

// Earlier pieces score higher.
inline Sample sentence_piece(const Texts& pieces, bool byte_fallback = true) {
  return Sample()
      .add({"<unk>"}, kUnknownToken)
      .add({"<s>", "</s>"}, kControlToken)
      .add(byte_fallback ? byte_tokens() : Texts(), kByteToken)
      .add(pieces)
      .set("tokenizer.ggml.model", std::string("llama"));
}

inline Sample word_piece(const Texts& pieces) {
  return Sample()
      .add({"[UNK]", "[CLS]", "[SEP]"}, kControlToken)
      .add(pieces)
      .set("tokenizer.ggml.model", std::string("bert"))
      .set("tokenizer.ggml.unknown_token_id", int64_t{0})
      .set("tokenizer.ggml.cls_token_id", int64_t{1})
      .set("tokenizer.ggml.seperator_token_id", int64_t{2});
}

inline void expect_error(const Sample& sample, const std::string& cause) {
  try {
    sample.tokenizer();
    ADD_FAILURE() << "no error about " << cause;
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
  }
}

inline std::string random_text(std::mt19937& random, const Texts& fragments, size_t most) {
  std::string text;
  for (size_t count = random() % (most + 1); count > 0; --count) text += fragments[random() % fragments.size()];
  return text;
}

}  // namespace lamina
