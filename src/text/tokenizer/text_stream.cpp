#include "text/tokenizer/text_stream.h"

#include "text/tokenizer/unicode.h"

namespace lamina {

using tokenizer::Character;

std::string TextStream::push(Token token) {
  if (tokenizer_->is_control(token) || tokenizer_->piece(token).empty()) return {};
  held_ += at_start_ ? tokenizer_->first_piece(token) : tokenizer_->piece(token);
  at_start_ = false;
  std::string text;
  size_t done = 0;
  while (done < held_.size()) {
    const Character character = tokenizer::first_character(std::string_view(held_).substr(done));
    if (character.state == Character::kIncomplete) break;
    tokenizer::append_character(character.code, text);
    done += character.size;
  }
  held_.erase(0, done);
  return text;
}

std::string TextStream::finish() {
  std::string text;
  if (!held_.empty()) tokenizer::append_character(tokenizer::kReplacement, text);
  held_.clear();
  return text;
}

}  // namespace lamina
