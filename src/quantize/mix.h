#pragma once

#include <span>
#include <string_view>

#include "formats/checkpoint.h"

namespace lamina {

// What users know as a file's type: one storage type, with more bits for the matrices that suffer most.
struct Mix {
  std::string_view name;
  int64_t file_type;  // its number under general.file_type
  StorageType usual;

  bool is_float() const { return !is_quantized(usual); }
};

std::span<const Mix> mixes();
const Mix* mix_named(std::string_view name);  // in any case; null if there is none

// Nothing for a tensor whose numbers must stay as they are.
std::optional<StorageType> type_in_mix(const Mix& mix, const Checkpoint& model, const Tensor& tensor);

}  // namespace lamina
