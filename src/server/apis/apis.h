#pragma once

#include "server/service/call.h"

namespace lamina::server {

Api openai_api();
Api anthropic_api();
Api ollama_api();
Api llama_api();
Api page_api();  // the files of web/

inline std::vector<Api> all_apis() { return {openai_api(), anthropic_api(), ollama_api(), llama_api(), page_api()}; }

}  // namespace lamina::server
