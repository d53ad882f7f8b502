#include "layers/model.h"

namespace lamina::models {

void llama(Model& m);
void qwen2(Model& m);
void qwen3moe(Model& m);

// Dream
void dream(Model& m) {
  qwen2(m);
  m.fills_masks({.shifted = true});
}

// LLaDA
void llada(Model& m) {
  llama(m);
  m.fills_masks({.shifted = false});
}

// RND1
void rnd1(Model& m) {
  qwen3moe(m);
  m.fills_masks({.shifted = true});
}

}  // namespace lamina::models
