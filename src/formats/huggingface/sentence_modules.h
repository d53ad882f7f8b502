#pragma once

#include "formats/huggingface/importer.h"

// What a folder from sentence-transformers adds to its model.
namespace lamina::huggingface {

// Whether the folder says how to make one embedding of a text.
bool has_pooling(const std::filesystem::path& folder);

// The pooling, the dense layers, the prompts and the length that the model is meant for. Nothing without modules.json.
void import_sentence_modules(const std::filesystem::path& folder, Importer& model);

}  // namespace lamina::huggingface
