#include "base/readiness.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <system_error>

namespace lamina {
namespace {

bool is_ready_now(int descriptor, short events) {
  pollfd watched{descriptor, events, 0};
  return poll(&watched, 1, 0) > 0;
}

// A signal handler has no argument that could lead to an object.
std::atomic<const Alarm*>& watching() {
  static constinit std::atomic<const Alarm*> alarm = nullptr;
  return alarm;
}

void handle_termination(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
}

}  // namespace

Alarm::Alarm() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "cannot open an event descriptor");
}

Alarm::~Alarm() { close(descriptor_); }

void Alarm::ring() const noexcept { eventfd_write(descriptor_, 1); }

bool Alarm::has_rung() const { return is_ready_now(descriptor_, POLLIN); }

bool wait_until_ready(int socket, Readiness wanted, std::chrono::steady_clock::time_point deadline,
                      const Alarm* alarm) {
  using namespace std::chrono;
  std::array watched{pollfd{socket, static_cast<short>(wanted == Readiness::to_read ? POLLIN : POLLOUT), 0},
                     pollfd{alarm != nullptr ? alarm->descriptor() : -1, POLLIN, 0}};
  for (auto now = steady_clock::now(); now < deadline; now = steady_clock::now()) {
    const auto left = ceil<milliseconds>(std::min<steady_clock::duration>(deadline - now, hours(1)));
    if (poll(watched.data(), watched.size(), static_cast<int>(left.count())) > 0) return watched[0].revents != 0;
  }
  return false;
}

bool has_hung_up(int socket) { return is_ready_now(socket, POLLRDHUP); }

TerminationWatch::TerminationWatch(const Alarm& alarm) {
  watching() = &alarm;
  handle_termination([](int) {
    handle_termination(SIG_DFL);
    watching().load()->ring();
  });
}

TerminationWatch::~TerminationWatch() { handle_termination(SIG_DFL); }

}  // namespace lamina
