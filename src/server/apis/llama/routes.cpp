#include "server/apis/apis.h"
#include "server/apis/openai/openai.h"

namespace lamina::server {
namespace {

void health(Call& call) { call.reply({{"status", "ok"}}); }

constexpr std::array kRoutes{
    Route{"GET", "/health", health, Route::Access::open},
    Route{"GET", "/v1/health", health, Route::Access::open},
};

}  // namespace

Api llama_api() { return {kRoutes, openai::describe, openai::break_off}; }

}  // namespace lamina::server
