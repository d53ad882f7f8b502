#include "server/http/target.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

namespace lamina::server {
namespace {

std::string decoded(std::string text, bool plus_is_space) {
  if (plus_is_space) std::ranges::replace(text, '+', ' ');
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> bytes(curl_easy_unescape(nullptr, text.c_str(), 0, &size),
                                                          curl_free);
  if (!bytes) throw std::bad_alloc();
  return {bytes.get(), static_cast<size_t>(size)};
}

// Removes the text up to the separator, and that too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

}  // namespace

void parse_target(std::string_view target, Request& request) {
  request.path = decoded(std::string(take_until(target, '?')), false);
  while (!target.empty()) {
    std::string_view pair = take_until(target, '&');
    const std::string_view name = take_until(pair, '=');
    request.query[decoded(std::string(name), true)] = decoded(std::string(pair), true);
  }
}

}  // namespace lamina::server
