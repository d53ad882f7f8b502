#pragma once

#include "backends/reference/definitions.h"

namespace lamina::reference {

Row define(const op::Recur& recur, const Site& site);

}  // namespace lamina::reference
