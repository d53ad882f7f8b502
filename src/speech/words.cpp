#include "speech/words.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/error.h"

namespace lamina::speech {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
constexpr size_t kMostMarks = 4;  // after a word

constexpr auto kSmallNumbers = std::to_array<std::string_view>(
    {"zero", "one",    "two",    "three",    "four",     "five",    "six",     "seven",     "eight",    "nine",
     "ten",  "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"});
constexpr auto kTens = std::to_array<std::string_view>(
    {"", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"});
constexpr auto kThousands = std::to_array<std::string_view>({"", "thousand", "million", "billion", "trillion"});

// What Unicode does not decompose. Apostrophes go, so that their word stays whole.
constexpr auto kSpellings = std::to_array<std::pair<char32_t, std::string_view>>({{U'æ', "ae"},
                                                                                  {U'œ', "oe"},
                                                                                  {U'ø', "o"},
                                                                                  {U'ł', "l"},
                                                                                  {U'đ', "d"},
                                                                                  {U'ð', "d"},
                                                                                  {U'þ', "th"},
                                                                                  {U'ı', "i"},
                                                                                  {U'\'', ""},
                                                                                  {U'’', ""},
                                                                                  {U'ʼ', ""},
                                                                                  {U'“', "\""},
                                                                                  {U'”', "\""},
                                                                                  {U'„', "\""},
                                                                                  {U'。', "."}});

std::string in_ascii(std::string_view text) {
  constexpr int kFolding =
      UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK | UTF8PROC_IGNORE;
  utf8proc_uint8_t* folded = nullptr;
  const utf8proc_ssize_t size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                             &folded, static_cast<utf8proc_option_t>(kFolding));
  const std::unique_ptr<void, decltype(&std::free)> owner(folded, std::free);
  if (size < 0) fail("the text cannot be read: {}", utf8proc_errmsg(size));

  std::string ascii;
  for (utf8proc_ssize_t at = 0; at < size;) {
    utf8proc_int32_t code = 0;
    at += utf8proc_iterate(folded + at, size - at, &code);
    const auto* spelling = std::find_if(kSpellings.begin(), kSpellings.end(),
                                        [&](const auto& entry) { return entry.first == static_cast<char32_t>(code); });
    const char kind = utf8proc_category_string(code)[0];
    if (spelling != kSpellings.end()) {
      ascii += spelling->second;
    } else if (code < 0x80) {
      ascii += static_cast<char>(code);
    } else if (kind == 'L' || kind == 'N') {
      fail("the text has the character U+{:04X}, and only Latin letters can be spoken; romanize it first", code);
    } else {
      ascii += ' ';
    }
  }
  return ascii;
}

std::string_view take_run(std::string_view& text, std::string_view allowed) {
  const std::string_view run = text.substr(0, text.find_first_not_of(allowed));
  text.remove_prefix(run.size());
  return run;
}

void say(std::string_view letters, std::vector<Word>& words) {
  if (!letters.empty()) words.push_back({.letters = std::string(letters)});
}

void say_digits(std::string_view digits, std::vector<Word>& words) {
  for (const char digit : digits) say(kSmallNumbers[digit - '0'], words);
}

// As in "two thousand and five". A number with a leading zero, or too long for names, is said digit by digit.
void say_integer(std::string digits, std::vector<Word>& words) {
  if (digits.starts_with('0') || digits.size() > 3 * kThousands.size()) return say_digits(digits, words);
  const bool has_thousands = digits.size() > 3;
  digits.insert(0, 3 * kThousands.size() - digits.size(), '0');
  for (size_t power = kThousands.size(); power-- > 0;) {
    const int group = std::stoi(digits.substr(digits.size() - 3 * (power + 1), 3));
    const int rest = group % 100;
    if (group >= 100) {
      say(kSmallNumbers[group / 100], words);
      say("hundred", words);
    }
    if (rest > 0 && (group >= 100 || (power == 0 && has_thousands))) say("and", words);
    say(kTens[rest / 10], words);
    if (const int small = rest < 20 ? rest : rest % 10; small > 0) say(kSmallNumbers[small], words);
    if (group > 0) say(kThousands[power], words);
  }
}

void take_number(std::string_view& text, std::vector<Word>& words) {
  const auto digits_after = [&](char mark) {
    std::string_view rest = text.substr(text.starts_with(mark) ? 1 : text.size());
    return take_run(rest, kDigits).size();
  };
  std::string whole(take_run(text, kDigits));
  while (digits_after(',') == 3) {
    text.remove_prefix(1);
    whole += take_run(text, kDigits);
  }
  say_integer(std::move(whole), words);
  while (digits_after('.') > 0) {
    text.remove_prefix(1);
    say("point", words);
    say_digits(take_run(text, kDigits), words);
  }
}

void punctuate(Word& word, std::string_view gap) {
  for (const char mark : gap) {
    if (std::string_view(".!?,\"").find(mark) != gap.npos && word.marks.size() < kMostMarks) word.marks += mark;
  }
  word.ends_sentence = gap.find_first_of(".!?") != gap.npos || std::count(gap.begin(), gap.end(), '\n') > 1;
}

}  // namespace

std::vector<Word> spoken_words(std::string_view text) {
  if (text.size() > kLongestSpokenText) {
    fail("the text has {} bytes, past the limit of {}; speak it in parts", text.size(), kLongestSpokenText);
  }
  const std::string ascii = in_ascii(text);
  const std::string alphabet = std::string(kLetters).append(kDigits);
  std::vector<Word> words;
  for (std::string_view rest = ascii; !rest.empty();) {
    say(take_run(rest, kLetters), words);
    if (!rest.empty() && kDigits.find(rest.front()) != kDigits.npos) take_number(rest, words);
    const std::string_view gap = rest.substr(0, rest.find_first_of(alphabet));
    if (!words.empty()) punctuate(words.back(), gap);
    rest.remove_prefix(gap.size());
  }
  return words;
}

std::vector<std::span<const Word>> passages(std::span<const Word> words, size_t most) {
  std::vector<std::span<const Word>> runs;
  while (words.size() > most) {
    const auto room = words.first(most);
    auto last = std::find_if(room.rbegin(), room.rend(), [](const Word& word) { return word.ends_sentence; });
    if (last == room.rend()) {
      last = std::find_if(room.rbegin(), room.rend(), [](const Word& word) { return word.marks.starts_with(','); });
    }
    runs.push_back(last == room.rend() ? room : room.first(room.rend() - last));
    words = words.subspan(runs.back().size());
  }
  if (!words.empty()) runs.push_back(words);
  return runs;
}

}  // namespace lamina::speech
