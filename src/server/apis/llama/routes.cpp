#include "server/apis/apis.h"
#include "server/apis/llama/llama.h"

namespace lamina::server {
namespace llama {
namespace {

void health(Call& call) { call.reply({{"status", "ok"}}); }

constexpr std::array kRoutes{
    Route{"GET", "/health", health, Route::Access::open},
    Route{"GET", "/v1/health", health, Route::Access::open},
    Route{"POST", "/completion", completion},
    Route{"POST", "/completions", completion},
    Route{"POST", "/infill", infill},
    Route{"POST", "/tokenize", tokenize},
    Route{"POST", "/detokenize", detokenize},
    Route{"POST", "/apply-template", apply_template},
    Route{"POST", "/embedding", embedding},
    Route{"POST", "/embeddings", embedding},
    Route{"POST", "/rerank", rerank},
    Route{"POST", "/reranking", rerank},
    Route{"POST", "/v1/rerank", rerank},
    Route{"POST", "/v1/reranking", rerank},
    Route{"GET", "/props", props},
    Route{"GET", "/slots", slots},
    Route{"GET", "/lora-adapters", list_adapters},
    Route{"POST", "/lora-adapters", set_adapters},
    Route{"GET", "/metrics", metrics},
};

std::string_view type_of(const Refusal& refusal) {
  if (refusal.overflow) return "exceed_context_size_error";
  switch (refusal.status) {
    case Status::unauthorized: return "authentication_error";
    case Status::forbidden: return "permission_error";
    case Status::not_found: return "not_found_error";
    case Status::internal_error: return "server_error";
    case Status::not_implemented: return "not_supported_error";
    case Status::too_many_requests:
    case Status::unavailable: return "unavailable_error";
    default: return "invalid_request_error";
  }
}

Json describe(const Refusal& refusal) {
  Json error{{"code", static_cast<int>(refusal.status)}, {"message", refusal.what()}, {"type", type_of(refusal)}};
  if (refusal.overflow) {
    error["n_prompt_tokens"] = refusal.overflow->prompt;
    error["n_ctx"] = refusal.overflow->context;
  }
  return {{"error", error}};
}

void break_off(Call& call, const Refusal& refusal) { call.send_event(describe(refusal)); }

}  // namespace
}  // namespace llama

Api llama_api() { return {llama::kRoutes, llama::describe, llama::break_off}; }

}  // namespace lamina::server
