#pragma once

#include "formats/gguf/cursor.h"
#include "formats/metadata.h"

namespace lamina::gguf {

// Reads a type and a value of that type. A list of lists, which no model's settings need, is passed over.
std::optional<Metadata::Entry> read_entry(Cursor& cursor);

}  // namespace lamina::gguf
