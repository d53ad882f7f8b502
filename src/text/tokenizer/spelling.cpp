#include "text/tokenizer/spelling.h"

#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

// Files write a printable byte as that Latin-1 character, and the other 68, in order, as U+0100 onwards.
constexpr auto kByteOfLetter = [] {
  std::array<int16_t, 256 + 68> bytes{};
  bytes.fill(-1);
  for (int16_t byte = 0, spare = 256; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    bytes[printable ? byte : spare++] = byte;
  }
  return bytes;
}();

}  // namespace

void spell_as_stored(std::string_view stored, TokenKind /*kind*/, std::string& bytes) { bytes += stored; }

void spell_space_marks(std::string_view stored, TokenKind /*kind*/, std::string& bytes) {
  for (size_t at = 0; (at = stored.find(kSpaceMark)) != std::string_view::npos;) {
    bytes.append(stored.substr(0, at)) += ' ';
    stored.remove_prefix(at + kSpaceMark.size());
  }
  bytes += stored;
}

// Added tokens, and any with a letter from outside the alphabet, are written as they are.
void spell_byte_letters(std::string_view stored, TokenKind kind, std::string& bytes) {
  const size_t start = bytes.size();
  std::string_view rest = stored;
  while (kind == TokenKind::kNormal && !rest.empty()) {
    const Character letter = first_character(rest);
    if (letter.code >= kByteOfLetter.size() || kByteOfLetter[letter.code] < 0) break;
    bytes += static_cast<char>(kByteOfLetter[letter.code]);
    rest.remove_prefix(letter.size);
  }
  if (!rest.empty()) bytes.replace(start, std::string::npos, stored);
}

}  // namespace lamina::tokenizer
