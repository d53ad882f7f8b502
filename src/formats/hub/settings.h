#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "base/environment.h"

namespace lamina::hub {

struct Settings {
  using Variables = std::function<std::optional<std::string>(const char* name)>;

  // Reads the variables that huggingface_hub reads, and its token file.
  static Settings from_environment(const Variables& variables = environment);

  std::filesystem::path cache;
  std::string endpoint = "https://huggingface.co";
  std::string token;
  std::string certificates;  // a bundle to trust in place of the system's
  bool offline = false;

  // How long the hub may stay silent.
  std::chrono::seconds listing_timeout{10};
  std::chrono::seconds download_timeout{10};

  int attempts = 5;                            // in a row that gain nothing
  std::chrono::milliseconds first_pause{250};  // doubles with each of them
};

}  // namespace lamina::hub
