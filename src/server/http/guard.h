#pragma once

#include <vector>

#include "server/http/exchange.h"

namespace lamina::server {

// Who may use the server. Each check throws a Refusal.
struct Guard {
  bool is_loopback = true;
  std::vector<std::string> hosts;    // names besides localhost; "*" allows all
  std::vector<std::string> origins;  // besides the server's own; "*" allows all
  std::vector<std::string> keys;     // none: no key is needed

  // Any web page can make a browser send requests to this machine, and one whose name is made to resolve to it can read
  // the answers too. The first has another Origin, the second another Host. An allowed origin gets the CORS headers.
  void check_source(Exchange& exchange) const;
  void check_key(const Request& request) const;
};

}  // namespace lamina::server
