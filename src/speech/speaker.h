#pragma once

#include <filesystem>

#include "base/token.h"
#include "speech/words.h"

namespace lamina::speech {

// A few seconds of someone's voice, word by word.
struct Speaker {
  struct Sound {
    double seconds = 0;
    std::vector<Token> codes;
  };

  std::vector<Word> words;
  std::vector<Sound> sounds;  // one for each word
};

// From OuteTTS's JSON. An Error names the file.
Speaker read_speaker(const std::filesystem::path& path);

}  // namespace lamina::speech
