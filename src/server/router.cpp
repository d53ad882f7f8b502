#include "server/router.h"

#include <algorithm>
#include <system_error>

#include "base/fault.h"
#include "base/log.h"
#include "server/apis/apis.h"

namespace lamina::server {
namespace {

bool matches(const Route& route, std::string_view path) {
  return route.path.ends_with('*') ? path.starts_with(route.path.substr(0, route.path.size() - 1)) : path == route.path;
}

Refusal refusal_for(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return *refusal;
  if (const auto* failure = dynamic_cast<const JobFailure*>(&error)) return refusal_after(*failure);
  if (const auto* mistake = dynamic_cast<const RequestError*>(&error)) return {Status::bad_request, *mistake};
  if (dynamic_cast<const Error*>(&error) != nullptr) return {Status::bad_request, error.what()};
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return {Status::unavailable, "the server is out of memory; try again shortly, or ask for less at once"};
  if (const auto* system = dynamic_cast<const std::system_error*>(&error);
      system != nullptr && system->code() == std::errc::resource_unavailable_try_again)
    return {Status::unavailable, "the server is out of threads"};
  warn("a request failed: {}", quote(error.what()));
  return {Status::internal_error, describe_own_fault(error)};
}

}  // namespace

Router::Router(Service& service, bool serves_page) : service_(service), apis_(all_apis()) {
  if (!serves_page)
    std::erase_if(apis_, [](const Api& api) { return std::ranges::count(api.routes, "/", &Route::path) > 0; });
}

void Router::handle(Exchange& exchange) {
  Call call(service_, exchange);
  try {
    dispatch(call);
  } catch (const Disconnected&) {
    throw;
  } catch (const std::exception& error) {
    if (!exchange.has_started()) return refuse(exchange, refusal_for(error));
    api_for(exchange.request().path).break_off(call, refusal_for(error));
  }
}

void Router::refuse(Exchange& exchange, const Refusal& refusal) {
  if (refusal.status == Status::too_many_requests || refusal.status == Status::unavailable)
    exchange.set_header("Retry-After", "1");
  if (refusal.status == Status::unauthorized) exchange.set_header("WWW-Authenticate", "Bearer");
  exchange.respond(refusal.status, "application/json; charset=utf-8",
                   to_text(api_for(exchange.request().path).describe(refusal)));
}

const Api& Router::api_for(std::string_view path) const {
  for (const Api& api : apis_) {
    if (std::ranges::any_of(api.routes, [&](const Route& route) { return matches(route, path); })) return api;
  }
  return apis_.front();
}

void Router::dispatch(Call& call) const {
  Exchange& exchange = call.exchange();
  const Request& request = exchange.request();
  exchange.set_header("X-Content-Type-Options", "nosniff");
  service_.guard.check_source(exchange);
  if (request.method == "OPTIONS") return exchange.respond(Status::no_content, "", "");

  std::string allowed;
  for (const Route& route : api_for(request.path).routes) {
    if (!matches(route, request.path)) continue;
    if (route.method == request.method || (route.method == "GET" && request.method == "HEAD")) {
      if (route.access == Route::Access::by_key) service_.guard.check_key(request);
      call.read_body();
      return route.answer(call);
    }
    allowed += fmt::format("{}{}", allowed.empty() ? "" : ", ", route.method);
  }
  if (allowed.empty()) throw Refusal(Status::not_found, fmt::format("there is no route {}", quote(request.path)));
  exchange.set_header("Allow", allowed);
  throw Refusal(Status::method_not_allowed,
                fmt::format("{} takes {}, not {}", quote(request.path), allowed, quote(request.method)));
}

}  // namespace lamina::server
