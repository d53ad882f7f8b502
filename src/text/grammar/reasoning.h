#pragma once

#include <compare>
#include <string_view>

#include "text/grammar/builder.h"

namespace lamina::grammar {

// How a model may think before it answers. Each text is a row of markers, with a space between them.
struct Reasoning {
  std::string_view opening;  // empty if the prompt has opened the thinking
  std::string_view closing;  // empty if there is no thinking
  std::string_view before_answer;
  auto operator<=>(const Reasoning&) const = default;
};

// By the tags that a chat template knows, and the end of the prompt that it wrote.
Reasoning find_reasoning(std::string_view template_source, std::string_view prompt);

// Free thinking and then the answer.
Expression after_reasoning(Builder& builder, const Reasoning& reasoning, Expression answer);

}  // namespace lamina::grammar
