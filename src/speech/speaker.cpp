#include "speech/speaker.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "formats/json_file.h"

namespace lamina::speech {
namespace {

// Null if there is none.
const nlohmann::json& field(const nlohmann::json& object, const char* name) {
  static const nlohmann::json kAbsent;
  return object.contains(name) ? object[name] : kAbsent;
}

void add_word(const nlohmann::json& entry, Speaker& speaker) {
  const auto is_code = [](const nlohmann::json& code) { return code.is_number_unsigned() && code <= INT32_MAX; };
  const nlohmann::json& word = field(entry, "word");
  const nlohmann::json& duration = field(entry, "duration");
  const nlohmann::json& codes = field(entry, "codes");
  if (!word.is_string() || !duration.is_number() || !codes.is_array() ||
      !std::all_of(codes.begin(), codes.end(), is_code)) {
    fail(R"(expected "word", "duration" and a list of "codes", as OuteTTS 0.2 and 0.3 save a speaker)");
  }
  std::string letters;
  for (const Word& part : spoken_words(word.get<std::string>())) letters += part.letters;
  if (letters.empty()) fail(R"("word" has no letters)");
  speaker.words.push_back({.letters = std::move(letters)});
  speaker.sounds.push_back({duration.get<double>(), codes.get<std::vector<Token>>()});
}

// Only the transcript has punctuation. It is of no use if it is spelled otherwise, as one in Japanese is.
void adopt_marks(const std::string& transcript, std::vector<Word>& words) {
  std::vector<Word> written;
  try {
    written = spoken_words(transcript);
  } catch (const Error&) {
    return;
  }
  if (std::equal(written.begin(), written.end(), words.begin(), words.end(),
                 [](const Word& a, const Word& b) { return a.letters == b.letters; })) {
    words = std::move(written);
  }
}

}  // namespace

Speaker read_speaker(const std::filesystem::path& path) {
  const nlohmann::json document = read_json(path);
  const nlohmann::json& words = field(document, "words");
  if (!words.is_array() || words.empty()) fail(R"({}: a speaker needs a list of "words")", path.string());
  Speaker speaker;
  for (const nlohmann::json& entry : words) {
    within(fmt::format("{}: word {}", path.string(), speaker.words.size() + 1), [&] { add_word(entry, speaker); });
  }
  if (const nlohmann::json& text = field(document, "text"); text.is_string()) {
    adopt_marks(text.get<std::string>(), speaker.words);
  }
  return speaker;
}

}  // namespace lamina::speech
