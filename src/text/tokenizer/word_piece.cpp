// BERT's WordPiece: clean the text, cut it at spaces and punctuation, and cover each word with its longest prefixes.

#include <utf8proc.h>

#include <algorithm>

#include "base/error.h"
#include "text/tokenizer/algorithm.h"
#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

constexpr int64_t kUsualWordLimit = 100;
constexpr int64_t kLargestWordLimit = 1000;

// GGUF marks the pieces that start a word, where BERT marks the others with ##.
void spell_word_piece(std::string_view stored, TokenKind /*kind*/, std::string& bytes) {
  if (stored.starts_with(kSpaceMark) && stored != kSpaceMark) {
    bytes += ' ';
    stored.remove_prefix(kSpaceMark.size());
  }
  bytes += stored;
}

utf8proc_category_t category(char32_t code) { return utf8proc_category(static_cast<utf8proc_int32_t>(code)); }

bool is_noise(char32_t code) {
  if (code == '\t' || code == '\n' || code == '\r') return false;
  const auto kind = category(code);
  return code == kReplacement || kind == UTF8PROC_CATEGORY_CC || kind == UTF8PROC_CATEGORY_CF ||
         kind == UTF8PROC_CATEGORY_CO;
}

bool is_punctuation(char32_t code) {
  const auto kind = category(code);
  return kind >= UTF8PROC_CATEGORY_PC && kind <= (code < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

// The ranges of the `tokenizers` library, whose Extension E starts 256 places after Unicode's.
bool is_ideograph(char32_t code) {
  constexpr std::pair<char32_t, char32_t> kRanges[] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                                       {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                                       {0x2F800, 0x2FA1F}};
  return std::any_of(std::begin(kRanges), std::end(kRanges),
                     [&](const auto& range) { return code >= range.first && code <= range.second; });
}

class WordPiece final : public Algorithm {
 public:
  WordPiece(const Metadata& metadata, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        unknown_(vocabulary.read_id(metadata, "tokenizer.ggml.unknown_token_id").value_or(100)),
        lowercase_(metadata.flag("tokenizer.ggml.normalizer.lowercase").value_or(true)),
        strip_accents_(metadata.flag("tokenizer.ggml.normalizer.strip_accents").value_or(lowercase_)),
        word_limit_(metadata.integer("tokenizer.lamina.longest_word").value_or(kUsualWordLimit)) {
    if (!vocabulary.contains(unknown_)) fail("tokenizer.ggml.unknown_token_id is missing; convert the model again");
    if (word_limit_ < 1 || word_limit_ > kLargestWordLimit) {
      fail("WordPiece's longest word is set to {} characters; it must be 1 to {}", word_limit_, kLargestWordLimit);
    }
    for (Token token = 0; vocabulary.contains(token); ++token) {
      longest_piece_ = std::max(longest_piece_, vocabulary.piece(token).size());
    }
  }

  Conventions conventions() const override {
    return {.begin = 101, .end = 102, .encloses = true, .spaced_words = true};
  }

  void encode(std::string_view text, Encoding& out) const override {
    Word word;
    std::u32string codes;
    for (size_t end = 0; end < text.size();) {
      const Character character = first_character(text.substr(end));
      end += character.size;
      normalize(character.code, codes);
      if (codes.empty() && !word.ends.empty()) word.ends.back().source = end;
      for (const char32_t code : codes) {
        const bool space = is_space(code);
        const bool alone = is_punctuation(code) || is_ideograph(character.code);
        if (space || alone) flush(word, out);
        if (space) continue;
        append_character(code, word.bytes);
        word.ends.push_back({word.bytes.size(), end});
        if (alone) flush(word, out);
      }
    }
    flush(word, out);
  }

 private:
  struct Word {
    struct End {
      size_t bytes;
      size_t source;
    };
    std::string bytes = " ";
    std::vector<End> ends;  // of each character
  };

  void normalize(char32_t code, std::u32string& codes) const {
    codes.clear();
    if (is_noise(code)) return;
    if (strip_accents_) {
      append_decomposition(code, codes);
      std::erase_if(codes, [](char32_t part) { return category(part) == UTF8PROC_CATEGORY_MN; });
    } else if (lowercase_ && code == U'\u0130') {
      codes = U"i\u0307";  // the one letter whose lower case is two
    } else {
      codes += code;
    }
    if (!lowercase_) return;
    for (char32_t& part : codes) part = utf8proc_tolower(static_cast<utf8proc_int32_t>(part));
  }

  void flush(Word& word, Encoding& out) const {
    const size_t before = out.tokens.size();
    if (std::ssize(word.ends) > word_limit_ || !cover(word, out)) {
      out.tokens.resize(before);
      out.ends.resize(before);
      emit(unknown_, word.ends.back().source, out);
    }
    word.bytes.resize(1);
    word.ends.clear();
  }

  bool cover(const Word& word, Encoding& out) const {
    for (size_t first = 0, start = 0; first < word.ends.size();) {
      size_t last = std::min(word.ends.size(), first + longest_piece_ + 1);
      Token token = kNoToken;
      while (token == kNoToken) {
        if (last-- == first) return false;
        token = vocabulary_.find(std::string_view(word.bytes).substr(start, word.ends[last].bytes - start));
      }
      emit(token, word.ends[last].source, out);
      first = last + 1;
      start = word.ends[last].bytes;
    }
    return true;
  }

  const Vocabulary& vocabulary_;
  Token unknown_;
  bool lowercase_;
  bool strip_accents_;
  int64_t word_limit_;
  size_t longest_piece_ = 0;
};

}  // namespace

Family word_piece_family(const Metadata& /*metadata*/) { return {spell_word_piece, make_algorithm<WordPiece>}; }

}  // namespace lamina::tokenizer
