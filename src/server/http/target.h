#pragma once

#include "server/http/exchange.h"

namespace lamina::server {

// Fills in the request's path and query.
void parse_target(std::string_view target, Request& request);

}  // namespace lamina::server
