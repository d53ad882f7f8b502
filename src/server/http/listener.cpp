#include "server/http/listener.h"

#include <atomic>
#include <list>
#include <thread>

#include "base/log.h"
#include "server/http/connection.h"

namespace lamina::server {
namespace {

using boost::asio::ip::tcp;

// Connections past the limit get a thread too, just long enough to be told so. Past this many they are closed.
constexpr size_t kMostRefused = 64;
constexpr std::chrono::milliseconds kPauseAfterFailure{50};

struct Worker {
  std::atomic<bool> is_done = false;
  std::jthread thread;
};

}  // namespace

struct Listener::Inner {
  HttpLimits limits;
  boost::asio::io_context context;  // never run: sockets need one to belong to
  tcp::acceptor acceptor{context};
  std::list<Worker> workers;

  void accept(Handler& handler, const Alarm& stop) {
    tcp::socket socket = acceptor.accept();
    std::erase_if(workers, [](const Worker& worker) { return worker.is_done || !worker.thread.joinable(); });
    if (workers.size() >= limits.connections + kMostRefused) return;
    const bool has_room = workers.size() < limits.connections;
    Worker& worker = workers.emplace_back();
    worker.thread = std::jthread([this, &worker, &handler, &stop, has_room, socket = std::move(socket)]() mutable {
      serve_connection(std::move(socket), limits, has_room, handler, stop);
      worker.is_done = true;
    });
  }
};

Listener::Listener(const std::string& host, uint16_t port, HttpLimits limits) : inner_(std::make_unique<Inner>()) {
  inner_->limits = limits;
  try {
    const auto found = tcp::resolver(inner_->context).resolve(host, std::to_string(port), tcp::resolver::passive);
    inner_->acceptor = tcp::acceptor(inner_->context, found.begin()->endpoint());
    inner_->acceptor.non_blocking(true);
  } catch (const boost::system::system_error& error) {
    fail("cannot listen on {}, port {}: {}; choose another --host or --port", quote(host), port,
         error.code().message());
  }
}

Listener::~Listener() = default;

std::string Listener::url() const {
  const tcp::endpoint own = inner_->acceptor.local_endpoint();
  const std::string address = own.address().to_string();
  return fmt::format("http://{}:{}", own.address().is_v6() ? "[" + address + "]" : address, own.port());
}

bool Listener::is_loopback() const { return inner_->acceptor.local_endpoint().address().is_loopback(); }

void Listener::serve(Handler& handler, const Alarm& stop) {
  const int socket = inner_->acceptor.native_handle();
  while (wait_until_ready(socket, Readiness::to_read, std::chrono::steady_clock::time_point::max(), &stop) &&
         !stop.has_rung()) {
    try {
      inner_->accept(handler, stop);
    } catch (const std::exception& error) {  // out of descriptors or threads, until a connection ends
      warn("cannot take a connection: {}", error.what());
      std::this_thread::sleep_for(kPauseAfterFailure);
    }
  }
  inner_->acceptor.close();
  inner_->workers.clear();
}

}  // namespace lamina::server
