#include "text/tokenizer/pattern_syntax.h"

#include <vector>

#include "base/error.h"
#include "text/tokenizer/unicode.h"

namespace lamina::tokenizer {
namespace {

constexpr size_t kLongestPattern = 16384;

constexpr std::string_view kWordCharacters = R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\xB2\xB3\xB9\xBC-\xBE)";

struct Class {
  std::string_view escape;
  std::string_view complement;
  std::string_view members;
};

// PCRE2's own \s has U+180E, its \w lacks marks, and its \p{Han} has punctuation that other scripts share.
constexpr Class kClasses[] = {
    {R"(\s)", R"(\S)", R"(\t-\r\x85\p{Z})"},
    {R"(\w)", R"(\W)", kWordCharacters},
    {R"(\p{Han})", R"(\P{Han})", R"(\p{sc=Han})"},
};

struct Rewrite {
  std::string_view from;
  std::string_view to;
};

// Published patterns that scan a whole run again from each place in it, and forms that cut alike with one scan.
constexpr Rewrite kQuadraticPatterns[] = {
    {R"(\s+$)", R"((?<!\s)\s+$)"},
    {R"(\d{1,3}(?=(?:\d{3})*\b))", R"((?<!\d)\d{1,3}(?=(?:\d{3})*+\b)|\G(?<=\d)\d{3})"},
};
constexpr Rewrite kQuadraticPart = {R"(|\s*[\r\n]+|\s{512})", R"(|(?<![\t\x0B\f\x85\p{Z}])\s*[\r\n]+|\s{512})"};

std::string linear_form(std::string_view pattern) {
  for (const auto& [from, to] : kQuadraticPatterns) {
    if (pattern == from) return std::string(to);
  }
  std::string form(pattern);
  const size_t at = form.find(kQuadraticPart.from);
  return at == std::string::npos ? form : form.replace(at, kQuadraticPart.from.size(), kQuadraticPart.to);
}

class Translator {
 public:
  explicit Translator(std::string_view pattern) : pattern_(pattern), rest_(pattern) {}

  std::string translate() {
    while (!rest_.empty()) {
      if (rest_[0] == '{') {
        interval();
        continue;
      }
      atom_ = out_.size();
      if (rest_[0] == '(') groups_.push_back(atom_);
      if (rest_[0] == ')' && !groups_.empty()) {
        atom_ = groups_.back();
        groups_.pop_back();
      }
      if (rest_[0] == '[') {
        character_class();
      } else {
        character(false);
      }
    }
    return out_;
  }

 private:
  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }

  [[noreturn]] void refuse(std::string_view feature) const {
    fail("the split pattern {} uses {}, which Lamina does not implement", quote(pattern_), feature);
  }

  // x{1,3}+ repeats the interval in Oniguruma, where PCRE2 would make it possessive.
  void interval() {
    const size_t end = rest_.find_first_not_of("0123456789,", 1);
    if (end == std::string_view::npos || rest_[end] != '}') {
      out_ += take(1);
      return;
    }
    out_ += take(1);
    if (rest_[0] == ',') out_ += '0';
    out_ += take(end);
    if (rest_.starts_with('+')) out_.insert(atom_, "(?:") += ')';
  }

  // A class within a class adds to it.
  void character_class() {
    out_ += take(rest_.starts_with("[^") ? 2 : 1);
    for (size_t depth = 1; depth > 0 && !rest_.empty();) {
      if (rest_.starts_with("&&") || rest_.starts_with("[^")) refuse("an intersection or negation within a class");
      if (rest_.starts_with("[:")) refuse("a POSIX class");
      if (skip("[")) {
        ++depth;
      } else if (skip("]")) {
        if (--depth == 0) out_ += ']';
      } else {
        character(true);
      }
    }
  }

  void character(bool in_class) {
    for (const auto& [escape, complement, members] : kClasses) {
      const bool negated = !in_class && skip(complement);
      if (!negated && !skip(escape)) continue;
      out_ += in_class ? std::string(members) : fmt::format("[{}{}]", negated ? "^" : "", members);
      return;
    }
    if (!in_class && skip(R"(\b)")) {
      out_ += fmt::format("(?:(?<=[{0}])(?![{0}])|(?<![{0}])(?=[{0}]))", kWordCharacters);
    } else if (skip(R"(\u)")) {
      out_.append(R"(\x{)").append(take(4)) += '}';
    } else if (rest_.starts_with(R"(\h)") || rest_.starts_with(R"(\H)")) {
      refuse(R"(\h)");
    } else if (rest_.starts_with(R"(\p{)") || rest_.starts_with(R"(\P{)") || rest_.starts_with(R"(\x{)")) {
      out_ += take(rest_.find('}'));
      out_ += take(1);
    } else {
      if (skip("\\")) out_ += '\\';
      if (!rest_.empty()) out_ += take(first_character(rest_).size);
    }
  }

  std::string_view pattern_;
  std::string_view rest_;
  std::string out_;
  size_t atom_ = 0;             // where the last thing that a quantifier could repeat starts in out_
  std::vector<size_t> groups_;  // where the open groups start
};

}  // namespace

std::string to_pcre2_syntax(std::string_view pattern) {
  if (pattern.size() > kLongestPattern) {
    fail("a split pattern has {} bytes; the limit is {}", pattern.size(), kLongestPattern);
  }
  return Translator(linear_form(pattern)).translate();
}

}  // namespace lamina::tokenizer
