#pragma once

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <functional>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

namespace lamina::hub {

struct Asked {
  std::string head;

  std::string path() const { return head.substr(4, head.find(' ', 4) - 4); }
  std::string header(const std::string& name) const {
    const size_t line = head.find("\r\n" + name + ": ");
    if (line == std::string::npos) return "";
    const size_t begin = line + name.size() + 4;
    return head.substr(begin, head.find('\r', begin) - begin);
  }
};

struct Answer {
  int status = 200;
  std::string body;
  std::string headers;
  size_t cut_after = std::string::npos;  // bytes of the body
};

// Answers GET requests on a free loopback port, one to a connection.
class LocalServer {
 public:
  explicit LocalServer(std::function<Answer(const Asked&)> answer) : answer_(std::move(answer)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* general = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, general, size) != 0 || listen(listener_, 16) != 0 ||
        getsockname(listener_, general, &size) != 0) {
      throw std::runtime_error("cannot listen on loopback");
    }
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread([this] {
      for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0; close(client)) serve(client);
    });
  }
  ~LocalServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  const std::string& url() const { return url_; }

  // The requests so far whose path holds `part`.
  std::vector<Asked> asked(const std::string& part = "") const {
    const std::scoped_lock lock(mutex_);
    std::vector<Asked> found = asked_;
    std::erase_if(found, [&](const Asked& asked) { return asked.path().find(part) == std::string::npos; });
    return found;
  }

 private:
  void serve(int client) {
    Asked asked;
    for (char letter = 0; !asked.head.ends_with("\r\n\r\n"); asked.head += letter) {
      if (recv(client, &letter, 1, 0) != 1) return;
    }
    {
      const std::scoped_lock lock(mutex_);
      asked_.push_back(asked);
    }
    const Answer answer = answer_(asked);
    const std::string bytes =
        fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", answer.status,
                    answer.body.size(), answer.headers, answer.body.substr(0, answer.cut_after));
    send(client, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  std::function<Answer(const Asked&)> answer_;
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<Asked> asked_;
  std::thread thread_;
};

}  // namespace lamina::hub
