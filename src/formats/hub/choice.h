#pragma once

#include <set>
#include <string>
#include <vector>

namespace lamina::hub {

// The files of one model, in the order to fetch them: small ones first, so that a folder with its weights is complete.
struct Choice {
  std::vector<std::string> settings;  // config.json, the tokenizer's files and small modules; none for GGUF
  std::vector<std::string> weights;   // GGUF's parts, one safetensors file, or the index of several

  bool is_gguf() const { return settings.empty(); }
};

// Picks among a repository's files. Fails, saying what there is, unless the model that `tag` asks for is there.
Choice choose_files(const std::set<std::string>& names, const std::string& tag);

}  // namespace lamina::hub
