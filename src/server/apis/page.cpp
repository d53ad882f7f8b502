#include <algorithm>
#include <array>

#include "server/apis/apis.h"

namespace lamina::server {
namespace {

struct PageFile {
  std::string_view path;
  std::string_view text;
};

constexpr std::array kFiles{
#include "page_files.inc"
};

// The page runs its own files alone, talks to this server alone, and cannot turn a string into markup.
constexpr std::string_view kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

std::string_view type_of(std::string_view path) {
  if (path.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (path.ends_with(".css")) return "text/css; charset=utf-8";
  return path.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

void send_file(Call& call) {
  Exchange& exchange = call.exchange();
  const std::string_view asked = exchange.request().path;
  const PageFile& file = *std::ranges::find(kFiles, asked == "/" ? "/index.html" : asked, &PageFile::path);
  exchange.set_header("Content-Security-Policy", kPolicy);
  exchange.set_header("X-Frame-Options", "DENY");
  exchange.set_header("Cache-Control", "no-cache");  // so that no page mixes the files of two releases
  call.reply(type_of(file.path), file.text);
}

constexpr auto kRoutes = [] {
  std::array<Route, kFiles.size() + 1> routes{};
  routes.fill({"GET", "/", send_file, Route::Access::open});
  for (size_t index = 0; index < kFiles.size(); ++index) routes[index].path = kFiles[index].path;
  return routes;
}();

}  // namespace

Api page_api() {
  Api api = openai_api();  // for the shape of its errors
  api.routes = kRoutes;
  return api;
}

}  // namespace lamina::server
