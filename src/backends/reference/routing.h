#pragma once

#include "backends/reference/definitions.h"

namespace lamina::reference {

Row define(const op::Softmax& softmax, const Site& site);
Row define(const op::Choose& choose, const Site& site);
Row define(const op::KeepGroups& keep, const Site& site);
Row define(const op::Take& take, const Site& site);
Row define(const op::Mix& mix, const Site& site);

}  // namespace lamina::reference
