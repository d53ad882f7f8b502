#pragma once

#include "server/service/call.h"

namespace lamina::server {

// Guards each request, gives it to its route, and turns whatever that throws into an error in its API's shape.
class Router final : public Handler {
 public:
  Router(Service& service, bool serves_page);

  void handle(Exchange& exchange) override;
  void refuse(Exchange& exchange, const Refusal& refusal) override;

 private:
  const Api& api_for(std::string_view path) const;
  void dispatch(Call& call) const;

  Service& service_;
  std::vector<Api> apis_;  // the first also speaks for unknown paths
};

}  // namespace lamina::server
