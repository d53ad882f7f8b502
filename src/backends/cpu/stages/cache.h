#pragma once

#include "backends/step.h"

namespace lamina::cpu {

// Writes one token's keys and values into its page.
//
// There a head is cut into blocks of columns: 16 for float types, and the type's own 32 otherwise. A block holds its
// tokens' scales, if the type has any, and then their numbers: [number][token] for keys and [token][number] for values.
// With four bits, a number is a byte of two columns, as in a file. In a place that is `gathered`, each entry's keys
// lie together instead, as a file's row does, and so do its values.
void remember_row(const op::Remember& layer, const RowPlace& place, CacheTypes types, const RowFacts& row,
                  const float* keys, const float* values);

// Copies the first `size` columns, as stored, of one head's keys in a page into the order that values have.
void keys_as_values(StorageType type, size_t size, const std::byte* keys, std::byte* values);
// The other way.
void values_as_keys(StorageType type, size_t size, const std::byte* values, std::byte* keys);

// Copies rows of `size` columns, as stored, into a page's first slots, in the order that values have.
void rows_as_values(StorageType type, size_t size, std::span<const std::byte* const> rows, std::byte* values);

}  // namespace lamina::cpu
