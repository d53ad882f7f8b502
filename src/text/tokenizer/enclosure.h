#pragma once

#include "text/tokenizer/token_roles.h"

namespace lamina::tokenizer {

// The tokens that a model expects around one text, and around two.
class Enclosure {
 public:
  Enclosure(const Metadata& metadata, const Vocabulary& vocabulary, const Conventions& conventions,
            const TokenRoles& roles);

  // Adds none that the encoding has already.
  void enclose(size_t text_size, Encoding& encoding) const;
  TokenPair join(std::span<const Token> first, std::span<const Token> second) const;

 private:
  void read_pair(const Metadata& metadata, const Vocabulary& vocabulary);

  std::vector<Token> opening_;
  std::vector<Token> closing_;
  std::vector<Token> pair_;           // with kFirstText and kSecondText; empty if the model's way is not of this form
  size_t second_segment_ = SIZE_MAX;  // an index into pair_
};

}  // namespace lamina::tokenizer
