#pragma once

#include "engine/engine.h"
#include "engine/load.h"
#include "speech/outetts.h"

// The two halves of speech. Each waits for its engine.
namespace lamina::speech {

inline constexpr size_t kPassageWords = 40;  // with a speaker's, they fit well into the 4,096 tokens of training

// What OuteTTS's authors use.
SamplingSettings usual_speech_sampling();

// Turns the passages of one text into codes. Without a voice, the first passage that is said whole gives the others
// theirs.
class Narrator {
 public:
  struct Passage {
    std::vector<Token> codes;
    bool is_cut_off = false;  // the model did not come to an end
  };

  // Only codes that `vocoder` can take are made. The engine and the format outlive the narrator.
  Narrator(Engine& engine, const OuteFormat& format, const EngineInfo& vocoder, SamplingSettings sampling,
           std::optional<Voice> voice);

  // `keep_going` is called at each token, and may throw.
  Passage say(std::span<const Word> words, const std::function<void()>& keep_going = [] {});

 private:
  Engine& engine_;
  const OuteFormat& format_;
  size_t most_codes_;
  SamplingSettings sampling_;
  std::optional<Voice> voice_;
};

// A model that is no vocoder is an Error.
Blueprint vocoder_blueprint(const ModelOptions& options);

// Samples at kSampleRate.
std::vector<float> vocode(Engine& vocoder, std::vector<Token> codes);

}  // namespace lamina::speech
