#pragma once

#include "text/tokenizer/vocabulary.h"

// Ways of writing a token's bytes that several families share. Each is a Spelling.
namespace lamina::tokenizer {

void spell_as_stored(std::string_view stored, TokenKind kind, std::string& bytes);
void spell_space_marks(std::string_view stored, TokenKind kind, std::string& bytes);   // SentencePiece's
void spell_byte_letters(std::string_view stored, TokenKind kind, std::string& bytes);  // GPT-2's

}  // namespace lamina::tokenizer
