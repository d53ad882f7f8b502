#pragma once

#include <chrono>

// Waiting for sockets.
namespace lamina {

// Once it has rung, it ends every wait that listens to it.
class Alarm {
 public:
  Alarm();
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  void ring() const noexcept;  // safe in a signal handler
  bool has_rung() const;
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

enum class Readiness { to_read, to_write };

// False if the deadline, or the alarm, came first.
bool wait_until_ready(int socket, Readiness wanted, std::chrono::steady_clock::time_point deadline,
                      const Alarm* alarm = nullptr);

// Whether the other end has closed the connection, or its own half of it.
bool has_hung_up(int socket);

// While one exists, the first Ctrl-C or SIGTERM rings the alarm. A second ends the process.
class TerminationWatch {
 public:
  explicit TerminationWatch(const Alarm& alarm);
  TerminationWatch(const TerminationWatch&) = delete;
  TerminationWatch& operator=(const TerminationWatch&) = delete;
  ~TerminationWatch();
};

}  // namespace lamina
