#include "formats/checkpoint.h"
#include "formats/gguf/gguf.h"

namespace lamina {

Checkpoint open_checkpoint(const std::filesystem::path& path) { return gguf::open(path); }

}  // namespace lamina
