#pragma once

#include "backends/reference/definitions.h"

namespace lamina::reference {

Row define(const op::Remember& layer, const Site& site);
Row define(const op::Attend& attend, const Site& site);
Row define(const op::Shortlist& shortlist, const Site& site);
Row define(const op::AttendSparsely& attend, const Site& site);

}  // namespace lamina::reference
