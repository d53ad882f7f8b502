#include "server/service/voices.h"

#include "speech/synthesis.h"

namespace lamina::server {

Voices load_voices(const Settings& settings) {
  Voices voices;
  if (settings.vocoder.empty()) {
    if (!settings.speakers.empty()) fail("--speaker needs --vocoder");
    return voices;
  }
  for (const std::filesystem::path& path : settings.speakers)
    voices.speakers.push_back({path.stem().string(), speech::read_speaker(path)});
  const ModelOptions& options = settings.model.options;
  voices.vocoder = std::make_unique<Engine>(load(
      speech::vocoder_blueprint({.path = settings.vocoder, .device = options.device, .threads = options.threads})));
  return voices;
}

}  // namespace lamina::server
