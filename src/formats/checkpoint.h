#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "formats/metadata.h"
#include "formats/tensor.h"

namespace lamina {

// Settings and tensors under GGUF's names, whatever form they have on disk.
struct Checkpoint {
  std::filesystem::path path;
  Metadata metadata;
  std::map<std::string, Tensor, std::less<>> tensors;

  // Null if there is none. A tensor in a storage type that we cannot read is an Error here, and only here.
  const Tensor* find(std::string_view name) const;
  bool holds(std::string_view name) const;  // readable or not

  // Adds the tensors of another part or shard. A name that both hold is an Error.
  void take_tensors(Checkpoint part);

  std::map<std::string, std::string, std::less<>> unreadable;  // tensor name -> the name of its type
};

// A GGUF file, any part of a split one, or a Hugging Face folder.
Checkpoint open_checkpoint(const std::filesystem::path& path);

// Makes the float matrices of `checkpoint` read as `type`, rounding their rows as they are read.
void quantize_lazily(Checkpoint& checkpoint, StorageType type);

}  // namespace lamina
