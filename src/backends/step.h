#pragma once

#include "backends/backend.h"

namespace lamina {

// What an op may know about one row of a step.
struct RowFacts {
  const Run* run;
  size_t position;
  size_t token_row;  // its place among all the step's tokens
  Token token;

  float strength(size_t adapter) const { return adapter < run->strengths.size() ? run->strengths[adapter] : 0; }
  const Slab& page(size_t group, size_t at_position) const { return *run->pages[group][at_position / kPageTokens]; }
};

// The rows of a step: those of its runs, one run after another.
class Step {
 public:
  void assign(std::span<const Run> runs) {
    runs_ = runs;
    tokens_.clear();
    outputs_.clear();
    for (const Run& run : runs) {
      for (size_t i = 0; i < run.tokens.size(); ++i) {
        tokens_.push_back({&run, run.position + i, tokens_.size(), run.tokens[i]});
        if (i + run.outputs >= run.tokens.size()) outputs_.push_back(tokens_.back());
      }
    }
  }

  std::span<const Run> runs() const { return runs_; }
  std::span<const RowFacts> rows(Rows kind) const { return kind == Rows::tokens ? tokens_ : outputs_; }

 private:
  std::span<const Run> runs_;
  std::vector<RowFacts> tokens_;
  std::vector<RowFacts> outputs_;
};

}  // namespace lamina
