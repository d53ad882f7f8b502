#pragma once

#include <map>

#include "text/tokenizer/algorithm.h"

// What each token is for. Files say only part of it, so the rest is read from the tokens' text.
namespace lamina::tokenizer {

std::vector<TokenKind> read_kinds(const Metadata& metadata, const std::vector<std::string>& stored);

struct TokenRoles {
  TokenRoles(const Metadata& metadata, const std::vector<std::string>& stored, const Vocabulary& vocabulary,
             const Conventions& conventions);

  std::optional<Token> begin;
  std::optional<Token> end;
  std::map<TokenRole, Token> others;
  std::vector<Token> suppressed;
  std::vector<Token> stops;  // those that end generation, sorted
};

}  // namespace lamina::tokenizer
