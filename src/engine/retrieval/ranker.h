#pragma once

#include <array>

#include "engine/jobs.h"
#include "engine/load.h"

namespace lamina {

// Turns a query and a document into a job for a model that was loaded for scores, and that job's row into a score.
// Markers that either text spells stay text. Any thread may use it; the tokenizer must outlive it.
class Ranker {
 public:
  // A model with no way to score is an Error.
  Ranker(const Blueprint& blueprint, const Tokenizer& tokenizer);

  // With `truncate`, a document that does not fit loses its end.
  EmbedJob job(std::string_view query, std::string_view document, bool truncate = false) const;

  // Higher is more relevant: the logit of a model with one class, or else the probability of "yes" against "no".
  float score(std::span<const float> row) const;

 private:
  struct Input {
    EmbedJob job;
    size_t document_begin = 0;  // in tokens
    size_t document_end = 0;
  };

  Input as_pair(std::string_view query, std::string_view document) const;
  Input as_prompt(std::string_view query, std::string_view document) const;

  const Tokenizer& tokenizer_;
  size_t context_;        // not what memory holds, or a text would be cut differently on another machine
  std::string template_;  // with {query} and {document}; empty if the model takes a pair
  std::optional<std::array<size_t, 2>> answers_;  // the columns for yes and for no
};

}  // namespace lamina
