#pragma once

#include "backends/step.h"

namespace lamina::cpu {

// Writes one token's keys and values into its page.
//
// There a head is cut into blocks of columns: 16 for float types, and the type's own 32 otherwise. A block holds its
// tokens' scales, if the type has any, and then their numbers: [number][token] for keys and [token][number] for values.
// With four bits, a number is a byte of two columns, as in a file.
void remember_row(const op::Remember& layer, const RowPlace& place, CacheTypes types, const RowFacts& row,
                  const float* keys, const float* values);

// Copies the first `size` columns, as stored, of one head's keys in a page into the order that values have.
void keys_as_values(StorageType type, size_t size, const std::byte* keys, std::byte* values);

}  // namespace lamina::cpu
