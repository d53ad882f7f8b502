#include <fmt/chrono.h>

#include "server/apis/apis.h"
#include "server/apis/ollama/ollama.h"

namespace lamina::server {
namespace ollama {
namespace {

// Clients turn features on by Ollama's version, so this names the one whose API we follow.
void version(Call& call) { call.reply({{"version", "0.12.6"}, {"lamina", LAMINA_VERSION}}); }

void manage(Call&) {
  throw Refusal(Status::not_implemented, "the server does not change its models; see `lamina pull` and --models-dir");
}

constexpr std::array kRoutes{
    Route{"POST", "/api/chat", chat},       Route{"POST", "/api/generate", generate},
    Route{"POST", "/api/embed", embed},     Route{"POST", "/api/embeddings", embed_one},
    Route{"GET", "/api/tags", tags},        Route{"POST", "/api/show", show},
    Route{"GET", "/api/ps", running},       Route{"GET", "/api/version", version},
    Route{"POST", "/api/pull", manage},     Route{"POST", "/api/push", manage},
    Route{"POST", "/api/create", manage},   Route{"POST", "/api/copy", manage},
    Route{"DELETE", "/api/delete", manage},
};

Json describe(const Refusal& refusal) { return {{"error", refusal.what()}}; }

void break_off(Call& call, const Refusal& refusal) { call.send_line(describe(refusal)); }

}  // namespace

Field options_of(Call& call) {
  call.body().accept({"keep_alive"});
  const Field options = call.part("options");
  options.accept({"num_ctx", "num_keep", "num_batch", "num_gpu", "main_gpu", "num_thread", "numa", "low_vram", "f16_kv",
                  "use_mmap", "use_mlock"});
  return options;
}

std::string timestamp(std::chrono::system_clock::time_point time) {
  return fmt::format("{:%FT%T}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

}  // namespace ollama

Api ollama_api() { return {ollama::kRoutes, ollama::describe, ollama::break_off}; }

}  // namespace lamina::server
