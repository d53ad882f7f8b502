#include "layers/model.h"

namespace lamina::models {

void qwen3(Model& m);

// The deep stack adds features of images alone.
// Qwen3-VL, Qwen3-ASR
void qwen3vl(Model& m) {
  m.reads_text_only();
  qwen3(m);
}

}  // namespace lamina::models
