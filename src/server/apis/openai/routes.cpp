#include "server/apis/apis.h"
#include "server/apis/openai/openai.h"

namespace lamina::server {
namespace openai {
namespace {

Json describe_model(const Listing& listing) {
  return {{"id", listing.name},   {"object", "model"},          {"created", 0},
          {"owned_by", "lamina"}, {"aliases", listing.aliases}, {"tags", listing.tags}};
}

void models(Call& call) {
  Json data = Json::array();
  for (const Listing& listing : call.service().catalog.list()) data.push_back(describe_model(listing));
  call.reply({{"object", "list"}, {"data", data}});
}

void one_model(Call& call) {
  const std::string name = call.exchange().request().path.substr(std::string_view("/v1/models/").size());
  call.reply(describe_model(call.service().catalog.find(name)));
}

constexpr std::array kRoutes{
    Route{"POST", "/v1/chat/completions", chat},
    Route{"POST", "/chat/completions", chat},
    Route{"POST", "/v1/completions", completions},
    Route{"POST", "/v1/audio/speech", audio_speech},
    Route{"POST", "/v1/responses", responses},
    Route{"POST", "/responses", responses},
    Route{"POST", "/v1/embeddings", embeddings},
    Route{"GET", "/v1/models", models},
    Route{"GET", "/models", models, Route::Access::open},
    Route{"GET", "/v1/models/*", one_model},
};

std::string_view type_of(Status status) {
  if (status == Status::unauthorized) return "authentication_error";
  if (status == Status::forbidden) return "permission_error";
  if (status == Status::not_found) return "not_found_error";
  if (status == Status::too_many_requests) return "rate_limit_error";
  return status < Status::internal_error ? "invalid_request_error" : "server_error";
}

}  // namespace

Json describe(const Refusal& refusal) {
  return {{"error",
           {{"message", refusal.what()},
            {"type", type_of(refusal.status)},
            {"param", refusal.field.empty() ? Json() : Json(refusal.field)},
            {"code", refusal.overflow ? Json("context_length_exceeded") : Json()}}}};
}

void break_off(Call& call, const Refusal& refusal) { call.send_event(describe(refusal)); }

}  // namespace openai

Api openai_api() { return {openai::kRoutes, openai::describe, openai::break_off}; }

}  // namespace lamina::server
