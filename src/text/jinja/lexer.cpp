#include "text/jinja/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "text/jinja/unicode.h"

namespace lamina::jinja {
namespace {

// Every line ending becomes "\n", and one at the very end is dropped.
std::string normalize_newlines(std::string_view source) {
  std::string result;
  for (size_t i = 0; i < source.size(); ++i) {
    if (!source.substr(i).starts_with("\r\n")) result += source[i] == '\r' ? '\n' : source[i];
  }
  if (result.ends_with('\n')) result.pop_back();
  return result;
}

bool is_decimal(char byte) { return byte >= '0' && byte <= '9'; }
bool is_in_name(char32_t code) { return code == '_' || is_letter(code) || is_digit(code); }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::vector<Lexeme> run() {
    while (at_ < source_.size()) {
      const size_t tag = find_tag(at_);
      read_data(tag);
      if (tag < source_.size()) read_tag();
    }
    add(Lexeme::Kind::kEnd, "");
    return std::move(lexemes_);
  }

 private:
  char peek(size_t offset) const { return offset < source_.size() ? source_[offset] : '\0'; }
  bool has(size_t offset, std::string_view text) const { return source_.substr(offset).starts_with(text); }
  size_t skip_sign(size_t offset) const { return offset + (peek(offset) == '-' || peek(offset) == '+' ? 1 : 0); }
  [[noreturn]] void reject(std::string_view reason) const { fail("line {}: {}", line_, reason); }

  void add(Lexeme::Kind kind, std::string_view spelling, Value value = {}) {
    lexemes_.push_back({kind, line_, std::string(spelling), std::move(value)});
  }

  void advance_to(size_t offset) {
    line_ += static_cast<int>(std::count(source_.begin() + at_, source_.begin() + offset, '\n'));
    at_ = offset;
  }

  size_t find_tag(size_t from) const {
    for (size_t at = source_.find('{', from); at != kAbsent; at = source_.find('{', at + 1)) {
      if (peek(at + 1) == '{' || peek(at + 1) == '%' || peek(at + 1) == '#') return at;
    }
    return source_.size();
  }

  // Reads up to the tag at `tag`, less the white space that the tag takes with it.
  void read_data(size_t tag) {
    std::string_view data = source_.substr(at_, tag - at_);
    if (peek(tag + 2) == '-') {
      data = data.substr(0, trailing_space(data));
    } else if (tag < source_.size() && peek(tag + 1) != '{' && peek(tag + 2) != '+') {
      const size_t last_line = data.rfind('\n') + 1;
      const bool starts_line = last_line > 0 || at_ == 0 || source_[at_ - 1] == '\n';
      if (starts_line && skip_space(data, last_line) == data.size()) data = data.substr(0, last_line);
    }
    if (!data.empty()) add(Lexeme::Kind::kData, "", Text(std::string(data)));
    advance_to(tag);
  }

  // If a tag closes at `offset`, where the text goes on.
  std::optional<size_t> match_closing(size_t offset, std::string_view closing, bool trim_newline = true) const {
    const size_t bracket = skip_sign(offset);
    if (!has(bracket, closing)) return std::nullopt;
    const size_t end = bracket + closing.size();
    if (peek(offset) == '-') return skip_space(source_, end);
    return end + (trim_newline && bracket == offset && peek(end) == '\n' ? 1 : 0);
  }

  // The same for a block tag at `offset` that holds only `word`.
  std::optional<size_t> match_block(size_t offset, std::string_view word, bool trim_newline) const {
    if (!has(offset, "{%")) return std::nullopt;
    const size_t name = skip_space(source_, skip_sign(offset + 2));
    if (!has(name, word)) return std::nullopt;
    return match_closing(skip_space(source_, name + word.size()), "%}", trim_newline);
  }

  void read_tag() {
    if (has(at_, "{#")) return read_comment();
    if (const std::optional<size_t> end = match_block(at_, "raw", false)) return read_raw(*end);
    const bool is_block = has(at_, "{%");
    const std::string_view closing = is_block ? "%}" : "}}";
    const int first_line = line_;
    add(Lexeme::Kind::kSymbol, source_.substr(at_, 2));
    advance_to(skip_sign(at_ + 2));
    for (int open_braces = 0;;) {
      advance_to(skip_space(source_, at_));
      if (at_ == source_.size()) fail("line {}: the tag lacks its '{}'", first_line, closing);
      if (const auto end = match_closing(at_, closing, is_block); end && open_braces == 0) {
        add(Lexeme::Kind::kSymbol, closing);
        return advance_to(*end);
      }
      open_braces += (peek(at_) == '{' ? 1 : 0) - (peek(at_) == '}' && open_braces > 0 ? 1 : 0);
      read_lexeme();
    }
  }

  void read_comment() {
    const size_t begin = skip_sign(at_ + 2);
    const size_t closing = source_.find("#}", begin);
    if (closing == kAbsent) reject("the comment lacks its '#}'");
    const bool signed_end = closing > begin && skip_sign(closing - 1) == closing;
    advance_to(*match_closing(closing - (signed_end ? 1 : 0), "#}"));
  }

  void read_raw(size_t begin) {
    for (size_t tag = find_tag(begin); tag < source_.size(); tag = find_tag(tag + 1)) {
      if (const std::optional<size_t> end = match_block(tag, "endraw", true)) {
        advance_to(begin);
        read_data(tag);
        return advance_to(*end);
      }
    }
    reject("'raw' lacks its 'endraw'");
  }

  void read_lexeme() {
    if (peek(at_) == '"' || peek(at_) == '\'') return read_string();
    if (is_decimal(peek(at_))) return read_number();
    size_t end = skip_name(at_);
    const Lexeme::Kind kind = end > at_ ? Lexeme::Kind::kName : Lexeme::Kind::kSymbol;
    if (kind == Lexeme::Kind::kSymbol) end = skip_symbol();
    add(kind, source_.substr(at_, end - at_));
    advance_to(end);
  }

  size_t skip_name(size_t offset) const {
    while (offset < source_.size() && is_in_name(code_at(source_, offset))) offset = next_character(source_, offset);
    return offset;
  }

  size_t skip_symbol() const {
    for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
      if (has(at_, pair)) return at_ + 2;
    }
    if (std::string_view("+-*/%~[](){}<>=.:|,").find(peek(at_)) == kAbsent) {
      reject("unexpected character " + quote(source_.substr(at_, next_character(source_, at_) - at_)));
    }
    return at_ + 1;
  }

  size_t skip_digits(size_t offset) const {
    while (is_decimal(peek(offset)) || (peek(offset) == '_' && is_decimal(peek(offset + 1)))) ++offset;
    return offset;
  }

  template <typename Number, typename... Base>
  void add_number(size_t begin, size_t end, Base... base) {
    std::string digits(source_.substr(begin, end - begin));
    std::erase(digits, '_');
    Number number{};
    const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, base...);
    if (error != std::errc() || *stop != '\0') reject(quote(digits) + " is not a number that fits 64 bits");
    add(Lexeme::Kind::kLiteral, "", number);
    advance_to(end);
  }

  void read_number() {
    for (const auto& [prefix, base] : {std::pair("0x", 16), std::pair("0o", 8), std::pair("0b", 2)}) {
      if (has(at_, prefix)) return add_number<int64_t>(at_ + 2, skip_name(at_), base);
    }
    const size_t whole = skip_digits(at_);
    size_t end = whole;
    if (peek(end) == '.' && is_decimal(peek(end + 1))) end = skip_digits(end + 1);
    if ((peek(end) == 'e' || peek(end) == 'E') && is_decimal(peek(skip_sign(end + 1)))) {
      end = skip_digits(skip_sign(end + 1));
    }
    // After a dot it is an index, as in `rows.0.1`.
    if (end == whole || source_[at_ - 1] == '.') return add_number<int64_t>(at_, whole);
    add_number<double>(at_, end);
  }

  void read_string() {
    std::string text;
    size_t end = at_ + 1;
    while (peek(end) != peek(at_)) {
      if (end + 1 >= source_.size()) reject("the string lacks its closing quote");
      const char byte = source_[end++];
      text += byte == '\\' ? read_escape(end) : std::string(1, byte);
    }
    add(Lexeme::Kind::kLiteral, "", Text(std::move(text)));
    advance_to(end + 1);
  }

  // `offset` is after the backslash, and moves past the escape.
  std::string read_escape(size_t& offset) const {
    constexpr std::string_view kLetters = "abfnrtv\\'\"";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"";
    const char letter = source_[offset];
    if (letter >= '0' && letter <= '7') return read_code(offset, 3, 8);
    ++offset;
    if (letter == 'x') return read_code(offset, 2, 16);
    if (letter == 'u') return read_code(offset, 4, 16);
    if (letter == 'U') return read_code(offset, 8, 16);
    if (letter == 'N') reject("characters cannot be given by name; use \\u");
    if (letter == '\n') return "";
    const size_t known = kLetters.find(letter);
    return known == kAbsent ? std::string{'\\', letter} : std::string(1, kMeanings[known]);
  }

  std::string read_code(size_t& offset, size_t most_digits, int base) const {
    const std::string_view digits = source_.substr(offset, most_digits);
    uint32_t code = 0;
    const size_t used = std::from_chars(digits.data(), digits.data() + digits.size(), code, base).ptr - digits.data();
    if ((base == 16 && used != most_digits) || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
      reject("the escape " + quote(digits) + " is not a character");
    }
    offset += used;
    return encode(code);
  }

  std::string_view source_;
  size_t at_ = 0;
  int line_ = 1;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> lex(std::string_view source) { return Lexer(normalize_newlines(source)).run(); }

}  // namespace lamina::jinja
