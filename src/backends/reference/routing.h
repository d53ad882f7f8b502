#pragma once

#include "backends/reference/definitions.h"

namespace lamina::reference {

// The places of the `count` largest, best first: of equals the first, and a NaN counts as minus infinity.
std::vector<size_t> best_of(std::span<const double> scores, size_t count);

Row define(const op::Softmax& softmax, const Site& site);
Row define(const op::Balance& balance, const Site& site);
Row define(const op::Choose& choose, const Site& site);
Row define(const op::KeepGroups& keep, const Site& site);
Row define(const op::Take& take, const Site& site);
Row define(const op::Mix& mix, const Site& site);

}  // namespace lamina::reference
