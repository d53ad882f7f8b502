#pragma once

#include "layers/scans.h"

namespace lamina {

// Which key head a value head reads, where there are fewer of those: 0 0 1 1, or 0 1 0 1.
enum class KeyOrder { grouped, cyclic };

// Yang, Kautz and Hatamizadeh, "Gated Delta Networks" (2024).
Value gated_delta_net(const Block& b, Value x, KeyOrder order);

// The delta rule on queries and keys of unit length, with each head's result normalized by "ssm_norm".
Value delta_rule(const Block& b, const Heads& heads, Value decay, Value beta);

}  // namespace lamina
