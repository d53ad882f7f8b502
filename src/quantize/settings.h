#pragma once

#include "formats/gguf/header.h"
#include "models/trace.h"
#include "quantize/mix.h"

namespace lamina {

// Whether it is read from a Hugging Face folder, and so has never been a GGUF file.
bool is_imported(const Checkpoint& checkpoint);

// The checkpoint's own settings, but for those that describe its storage. An imported one also gets those that
// llama.cpp needs and Lamina does not.
gguf::StoredSettings settings_to_write(const Checkpoint& checkpoint, const TracedModel& model, const Mix& mix);

}  // namespace lamina
