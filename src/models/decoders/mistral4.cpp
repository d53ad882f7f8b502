#include "layers/model.h"

namespace lamina::models {

void deepseek2(Model& m);

// Mistral Small 4
void mistral4(Model& m) {
  m.reads_text_only();
  deepseek2(m);
}

}  // namespace lamina::models
