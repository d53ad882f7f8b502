#pragma once

#include "layers/scans.h"

namespace lamina {

// Gu and Dao, "Mamba" (2023). The step, B and C are normalized if the file has weights or a key for that.
Value mamba_mixer(const Block& b, Value x);

// Dao and Gu, "Transformers are SSMs" (2024). The norm after the gate is optional.
Value mamba2_mixer(const Block& b, Value x);

// Mamba-2's scan and skip connection. `x` has a head for each column of `step`, which is past its softplus; `write`
// (B) and `read` (C) have one for each group.
Value state_space(const Block& b, Value x, Value step, Value write, Value read);

}  // namespace lamina
