#pragma once

#include <utility>  // which Asio needs, and does not include

#include <boost/asio/ip/tcp.hpp>

#include "server/http/listener.h"

namespace lamina::server {

// Answers a client's requests until it leaves, falls silent or `stop` rings. Without room, it refuses the first.
void serve_connection(boost::asio::ip::tcp::socket socket, const HttpLimits& limits, bool has_room, Handler& handler,
                      const Alarm& stop) noexcept;

}  // namespace lamina::server
