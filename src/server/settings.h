#pragma once

#include <set>

#include "engine/jobs.h"
#include "engine/load.h"
#include "server/http/guard.h"
#include "server/http/listener.h"

namespace lamina::server {

// What a model's requests start from.
struct Defaults {
  GenerateJob job;
  bool keeps_seed = false;  // or each request that has none gets a new one

  // See replies::Question.
  std::optional<bool> thinks;
  std::string variables = "{}";
  bool splits_reasoning = true;
  bool is_verbose = false;  // a chat completion shows its prompt
};

// What all models of one server have in common.
struct ModelSettings {
  ModelOptions options;
  std::optional<Pooling> pooling;
  std::optional<std::string> chat_template;
  std::function<Defaults(const Blueprint&)> defaults_for;
};

struct Settings {
  ModelSettings model;
  std::string name;               // of the one model in model.options, which answers to every name
  std::set<std::string> aliases;  // and its tags: only for lists of models
  std::set<std::string> tags;
  std::filesystem::path folder;  // or else, of several
  std::optional<Readout::Kind> first_use;
  size_t budget = 0;  // for all models; 0 for what is free
  size_t most_loaded = SIZE_MAX;
  std::filesystem::path vocoder;  // without one, the server does not speak
  std::vector<std::filesystem::path> speakers;

  std::string host = "127.0.0.1";
  uint16_t port = 8080;
  bool serves_page = true;
  Guard guard;
  HttpLimits limits;
  size_t most_waiting = 256;
};

}  // namespace lamina::server
