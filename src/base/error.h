#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace lamina {

// Something that the user can mend: a bad file, flag or request. The message is one line, which names the cause and
// the way out. Our own faults are std::logic_error.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

// Runs `work`, and puts `place` in front of any Error from it.
template <typename Work>
decltype(auto) within(std::string_view place, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", place, error.what());
  }
}

// A stranger's text made fit for a one-line message: quoted, shortened, and with control characters escaped.
std::string quote(std::string_view text);

}  // namespace lamina
