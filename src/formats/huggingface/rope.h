#pragma once

#include "formats/huggingface/importer.h"

namespace lamina::huggingface {

// Sets the `rope.*` keys of a model that rotates whole heads, from either spelling of config.json.
void import_rope(Importer& model, int64_t head_size, int64_t context_length);

}  // namespace lamina::huggingface
