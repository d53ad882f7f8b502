#pragma once

#include "engine/jobs.h"
#include "engine/load.h"

namespace lamina {

struct EmbedOptions {
  std::optional<std::string> prefix;  // goes before the text; by default the model's usual prompt, if it has one
  size_t dimensions = 0;              // 0: the model's
  bool normalize = true;
  bool truncate = false;  // cut a text to usual_length(), keeping its closing token, in place of refusing it
};

// Turns texts into jobs for a model that was loaded for embeddings. Markers that a text spells stay text. Any thread
// may use it; the tokenizer must outlive it.
class Embedder {
 public:
  Embedder(const Blueprint& blueprint, const Tokenizer& tokenizer);

  // The prefix that the model's publisher gives for a use such as "query".
  const std::string& prompt_named(std::string_view name) const;
  // What the model is meant for, in tokens. Its context may hold more.
  size_t usual_length() const { return usual_length_; }
  size_t dimensions(const EmbedOptions& options) const {
    return options.dimensions > 0 ? options.dimensions : usual_dimensions_;
  }

  // Refuses options that no text could be embedded with.
  void check(const EmbedOptions& options) const;
  EmbedJob job(std::string_view text, const EmbedOptions& options = {}) const;

 private:
  const Tokenizer& tokenizer_;
  std::vector<std::string> prompt_names_;
  std::vector<std::string> prompts_;
  std::string usual_prefix_;
  bool pools_prefix_;
  size_t width_;
  size_t usual_dimensions_;
  size_t context_;  // not what memory holds, or a text would be cut differently on another machine
  size_t usual_length_;
  size_t opening_tokens_;
  size_t closing_tokens_;
};

}  // namespace lamina
