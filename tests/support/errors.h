#pragma once

#include <string>

#include "base/error.h"

namespace lamina {

// The message of the Error that `work` ends with, for matching against what a user should be told.
template <typename Work>
std::string error_of(Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string message = error.what();
    return message.find('\n') == std::string::npos ? message : "(more than one line)";
  }
  return "(no error)";
}

}  // namespace lamina
