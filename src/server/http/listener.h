#pragma once

#include <cstdint>
#include <memory>

#include "base/readiness.h"
#include "server/http/exchange.h"

namespace lamina::server {

struct HttpLimits {
  size_t connections = 512;
  size_t head_bytes = size_t{64} << 10;
  size_t body_bytes = size_t{32} << 20;
  // For the head of a request, for its body, and for each part of a response to be taken.
  std::chrono::seconds patience{60};
};

// HTTP/1.1 on one address. Each connection has a thread, so that handlers are plain sequential code: there are few
// connections, and they spend their time waiting for an engine.
class Listener {
 public:
  // Port 0 takes any that is free. An address that cannot be had is an Error.
  Listener(const std::string& host, uint16_t port, HttpLimits limits);
  ~Listener();

  std::string url() const;
  bool is_loopback() const;

  // Returns once `stop` has rung and the requests at hand are answered.
  void serve(Handler& handler, const Alarm& stop);

 private:
  struct Inner;
  std::unique_ptr<Inner> inner_;
};

}  // namespace lamina::server
