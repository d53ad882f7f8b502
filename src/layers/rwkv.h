#pragma once

#include "layers/scans.h"

namespace lamina {

// Peng et al., "Eagle and Finch" (2024). Without the bonus "time_mix_first" it is gated linear attention.
Value time_mix_6(const Block& b, Value x);

// Peng et al., "RWKV-7 Goose" (2025). The first block leaves its values in `first_values`, and later ones mix them in.
Value time_mix_7(const Block& b, Value x, std::optional<Value>& first_values);

// A squared-ReLU network over the shifted tokens, with a gate if the file has one.
Value channel_mix(const Block& b, Value x);

}  // namespace lamina
