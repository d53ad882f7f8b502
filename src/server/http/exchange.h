#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "requests/request_error.h"

namespace lamina::server {

enum class Status {
  ok = 200,
  no_content = 204,
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  method_not_allowed = 405,
  request_timeout = 408,
  too_large = 413,
  unsupported_media_type = 415,
  too_many_requests = 429,
  headers_too_large = 431,
  internal_error = 500,
  not_implemented = 501,
  unavailable = 503,
};

// An Error with a status. Any other Error is a bad request.
class Refusal : public RequestError {
 public:
  Refusal(Status status, const std::string& message) : RequestError(message), status(status) {}
  Refusal(Status status, const RequestError& error) : RequestError(error), status(status) {}

  Status status;
};

// The client has gone, or has stopped reading.
class Disconnected : public std::exception {};

struct Request {
  std::string method;
  std::string path;                                         // decoded
  std::map<std::string, std::string, std::less<>> query;    // decoded
  std::map<std::string, std::string, std::less<>> headers;  // by their names in lower case
  std::string body;

  std::optional<std::string_view> header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::nullopt : std::optional<std::string_view>(found->second);
  }
};

// One request and its response. Calls block, and throw Disconnected if the client is no longer there.
class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual const Request& request() const = 0;
  // Until this is called, the request has only its head. Throws a Refusal for a body past the limits.
  // `make_room` learns of its bytes as early as they are known, and may throw.
  virtual void read_body(const std::function<void(size_t)>& make_room) = 0;

  virtual void set_header(std::string_view name, std::string_view value) = 0;
  virtual void respond(Status status, std::string_view content_type, std::string_view body) = 0;

  // A response in parts, each sent at once. It ends when the handler returns.
  virtual void start_stream(std::string_view content_type) = 0;
  virtual void send(std::string_view part) = 0;
  virtual bool has_started() const = 0;

  virtual void require_client() const = 0;
};

// What a server does with requests. Many threads call it at once.
class Handler {
 public:
  virtual ~Handler() = default;

  virtual void handle(Exchange& exchange) = 0;
  // For a request that cannot be handled: its head may be empty.
  virtual void refuse(Exchange& exchange, const Refusal& refusal) = 0;
};

}  // namespace lamina::server
