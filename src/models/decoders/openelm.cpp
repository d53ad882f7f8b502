#include "layers/model.h"

namespace lamina::models {

void qwen3(Model& m);

// Its blocks have more heads and wider feed-forward layers with depth, which the file's lists tell each of them.
// OpenELM
void openelm(Model& m) { qwen3(m); }

}  // namespace lamina::models
