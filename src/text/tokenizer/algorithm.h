#pragma once

#include <memory>
#include <string_view>

#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/tokenizer.h"
#include "text/tokenizer/vocabulary.h"

namespace lamina::tokenizer {

// What a family of tokenizers does where a file says nothing.
struct Conventions {
  Normalization normalization;
  Token begin = kNoToken;
  Token end = kNoToken;
  bool adds_begin = false;
  bool encloses = false;      // BERT's way: always [CLS] and [SEP]
  bool spaced_words = false;  // every word's first token decodes with a space before it
};

// Turns normalized text without added tokens into ordinary tokens.
class Algorithm {
 public:
  virtual ~Algorithm() = default;
  virtual Conventions conventions() const = 0;

  // Appends to `out`, with offsets into `text`, which may hold any bytes.
  virtual void encode(std::string_view text, Encoding& out) const = 0;
};

// A value of `tokenizer.ggml.model`. Each lives in one file, and is listed in tokenizer.cpp.
struct Family {
  std::string_view name;
  Spelling spelling;
  std::unique_ptr<Algorithm> (*make)(const Metadata&, const Vocabulary&);  // the vocabulary outlives the result
};

template <typename Kind>
std::unique_ptr<Algorithm> make_algorithm(const Metadata& metadata, const Vocabulary& vocabulary) {
  return std::make_unique<Kind>(metadata, vocabulary);
}

Family byte_pair_family();
Family sentence_piece_family();
Family word_piece_family();

inline void emit(Token token, size_t end, Encoding& out) {
  out.tokens.push_back(token);
  out.ends.push_back(end);
}

}  // namespace lamina::tokenizer
