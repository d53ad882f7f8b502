#pragma once

#include <optional>

#include "base/token.h"

namespace lamina {

// What a graph's output rows are.
enum class Gives {
  next_tokens,    // logits of the token that follows
  masked_tokens,  // logits for a diffusion sampler
  embeddings,
  scores,
  spectra,  // of sound: for each frame, log magnitudes and then phases
};

// Which of a sequence's rows stand for it.
enum class Pooling { none, mean, first, last };

// What is asked of a model: its own output, or something made of its last hidden states.
struct Readout {
  enum class Kind { own, embeddings, scores };

  Kind kind = Kind::own;
  std::optional<Pooling> pooling;  // in place of the model's own
};

// What a model says about itself as it is traced.
struct Purpose {
  Gives gives = Gives::embeddings;
  Pooling pooling = Pooling::none;
  bool leaves_out_images = false;
  bool shifts_logits = false;        // a masked token's logits are in the row before its own
  std::optional<Token> first_token;  // that a decoder reads after an encoder's source
};

}  // namespace lamina
