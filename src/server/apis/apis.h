#pragma once

#include "server/service/call.h"

namespace lamina::server {

Api openai_api();
Api llama_api();

inline std::vector<Api> all_apis() { return {openai_api(), llama_api()}; }

}  // namespace lamina::server
