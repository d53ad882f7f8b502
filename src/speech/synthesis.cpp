#include "speech/synthesis.h"

#include <algorithm>

#include "base/error.h"
#include "speech/waveform.h"

namespace lamina::speech {
namespace {

// A model that has lost its place goes on for ever. Speech has 75 codes a second, and so about 6 for each letter.
size_t most_tokens_for(std::span<const Word> words) {
  size_t tokens = 150;
  for (const Word& word : words) tokens += 40 + 15 * word.letters.size();
  return tokens;
}

void throw_if_failed(const Event& event) {
  const auto* end = std::get_if<event::Finished>(&event);
  if (end != nullptr && end->reason == event::Finished::Reason::error) throw Error(end->error);
}

}  // namespace

SamplingSettings usual_speech_sampling() { return {.temperature = 0.1F, .repeat_penalty = 1.1F}; }

Narrator::Narrator(Engine& engine, const OuteFormat& format, const EngineInfo& vocoder, SamplingSettings sampling,
                   std::optional<Voice> voice)
    : engine_(engine),
      format_(format),
      most_codes_(vocoder.context),
      sampling_(std::move(sampling)),
      voice_(std::move(voice)) {
  for (const auto& [token, code] : format.codes()) {
    if (static_cast<size_t>(code) < vocoder.vocabulary_size) continue;
    sampling_.biases.push_back({token, -std::numeric_limits<float>::infinity()});
  }
}

Narrator::Passage Narrator::say(std::span<const Word> words, const std::function<void()>& keep_going) {
  JobHandle job = engine_.submit(GenerateJob{.prompt = format_.prompt(words, voice_),
                                             .sampling = sampling_,
                                             .max_tokens = std::min(most_tokens_for(words), most_codes_)});
  Passage passage;
  std::vector<Token> reply;
  while (const std::optional<Event> event = job.next()) {
    throw_if_failed(*event);
    keep_going();
    const auto* generated = std::get_if<event::Generated>(&*event);
    if (generated == nullptr) continue;
    if (format_.ends_audio(generated->token)) {
      if (!voice_ && !passage.codes.empty()) voice_ = format_.voice_of(words, reply);
      return passage;
    }
    reply.push_back(generated->token);
    if (const auto code = format_.codes().find(reply.back()); code != format_.codes().end()) {
      passage.codes.push_back(code->second);
    }
  }
  passage.is_cut_off = true;
  return passage;
}

Blueprint vocoder_blueprint(const ModelOptions& options) {
  Blueprint blueprint = make_blueprint(options);
  if (blueprint.model.purpose.gives != Gives::spectra) {
    fail("{}: this model makes no sound; give --vocoder a WavTokenizer", options.path.string());
  }
  return blueprint;
}

std::vector<float> vocode(Engine& vocoder, std::vector<Token> codes) {
  const EngineInfo& info = vocoder.info();
  if (codes.size() > info.context) {
    fail("there are {} codes and the vocoder takes {} at once; give fewer{}", codes.size(), info.context,
         info.or_make_room);
  }
  JobHandle job = vocoder.submit(EvaluateJob{.tokens = std::move(codes)});
  std::vector<float> spectra;
  while (const std::optional<Event> event = job.next()) {
    throw_if_failed(*event);
    if (const auto* rows = std::get_if<event::Rows>(&*event)) {
      spectra.insert(spectra.end(), rows->values.begin(), rows->values.end());
    }
  }
  return waveform(spectra, info.output_width);
}

}  // namespace lamina::speech
