#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/spelling.h"
#include "text/tokenizer/tokenizer.h"
#include "text/tokenizer/vocabulary.h"

namespace lamina::tokenizer {

// What a family of tokenizers does where a file says nothing.
struct Conventions {
  Normalization normalization = {};
  Token begin = kNoToken;
  Token end = kNoToken;
  bool adds_begin = false;
  bool adds_end = false;
  bool needs_begin = false;   // whatever the file says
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

// What a value of `tokenizer.ggml.model` stands for. Each lives in one file, and is listed in tokenizer.cpp.
struct Family {
  Spelling spelling;
  std::function<std::unique_ptr<Algorithm>(const Metadata&, const Vocabulary&)> make;  // the vocabulary outlives it
};

template <typename Kind>
std::unique_ptr<Algorithm> make_algorithm(const Metadata& metadata, const Vocabulary& vocabulary) {
  return std::make_unique<Kind>(metadata, vocabulary);
}

Family byte_pair_family(const Metadata& metadata);
Family dna_family(const Metadata& metadata);
Family gemma4_family(const Metadata& metadata);
Family plamo_family(const Metadata& metadata);
Family rwkv_family(const Metadata& metadata);
Family sentence_piece_family(const Metadata& metadata);
Family unigram_family(const Metadata& metadata);
Family white_space_family(const Metadata& metadata);
Family word_piece_family(const Metadata& metadata);

inline void emit(Token token, size_t end, Encoding& out) {
  out.tokens.push_back(token);
  out.ends.push_back(end);
}

// For text without a token, which starts at `offset`: <0xNN> tokens if there are such, and else `unknown`, once for a
// run of such texts.
void emit_unknown(const Vocabulary& vocabulary, Token unknown, std::string_view text, size_t offset, Encoding& out);

}  // namespace lamina::tokenizer
