#pragma once

#include <string>
#include <string_view>

// All that the program shows. Models and files write much of it, so control characters never reach a terminal: it
// gets their pictures, such as U+241B for an escape.
namespace lamina::cli {

// To standard output. A pipe or a file gets the exact bytes.
void print(std::string_view text);

// One line on standard error.
void note(std::string_view line);
void report_error(std::string_view message);

std::string without_controls(std::string_view text, std::string_view allowed = "");

}  // namespace lamina::cli
