#pragma once

#include "engine/engine.h"
#include "server/settings.h"
#include "speech/speaker.h"

namespace lamina::server {

// What speech needs besides a request's model. It is loaded at the start, and stays.
struct Voices {
  struct Named {
    std::string name;  // its file's, without the extension
    speech::Speaker speaker;
  };

  std::unique_ptr<Engine> vocoder;  // null if the server has none
  std::vector<Named> speakers;
};

Voices load_voices(const Settings& settings);

}  // namespace lamina::server
