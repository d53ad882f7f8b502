#pragma once

#include "server/settings.h"

namespace lamina::server {

// Runs until Ctrl-C or SIGTERM, and then answers the requests at hand. `announce` gets lines for the operator.
void serve(Settings&& settings, const std::function<void(std::string_view)>& announce);

}  // namespace lamina::server
