#pragma once

#include <map>
#include <memory>

#include "base/error.h"
#include "formats/hub/settings.h"

namespace lamina::hub {

// A failure that may pass: no connection, a broken one, or a server in trouble.
class Unreachable : public Error {
 public:
  using Error::Error;
};

struct Response {
  long status = 0;
  std::map<std::string, std::string, std::less<>> headers;  // by names in lower case

  bool is_success() const { return status / 100 == 2; }
  std::string header(std::string_view name) const;  // empty if there is none
};

// Whatever a callback throws ends the transfer and comes out of Http::get.
struct Request {
  std::string path;  // after the endpoint
  uint64_t first_byte = 0;
  std::chrono::seconds timeout;
  std::function<void(const Response&, std::string_view piece)> on_body;  // of a success only
  std::function<void()> on_tick;                                         // at least once a second
};

// Requests to the hub, one at a time, over a connection that stays open. The token goes to the endpoint alone.
class Http {
 public:
  explicit Http(const Settings& settings);

  // Follows redirects.
  Response get(const Request& request);

 private:
  const Settings& settings_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

// Percent-encodes a path, but not its slashes.
std::string escape_path(std::string_view path);

}  // namespace lamina::hub
