#include "text/grammar/reasoning.h"

namespace lamina::grammar {
namespace {

constexpr Reasoning kReasonings[] = {
    {"<think>", "</think>"},
    {"[THINK]", "[/THINK]"},
    {"<seed:think>", "</seed:think>"},
    {"<|channel>", "<channel|>"},
    {"<|channel|> analysis <|message|>", "<|end|> <|start|> assistant", "<|channel|> final <|message|>"},
};

std::string_view first_of(std::string_view row) { return row.substr(0, row.find(' ')); }

Expression add_markers(Builder& builder, std::string_view row) {
  std::vector<Expression> markers;
  for (; !row.empty(); row.remove_prefix(std::min(row.size(), first_of(row).size() + 1))) {
    markers.push_back(builder.marker(builder.marker_for(first_of(row))));
  }
  return builder.sequence(std::move(markers));
}

}  // namespace

Reasoning find_reasoning(std::string_view template_source, std::string_view prompt) {
  prompt = prompt.substr(0, prompt.find_last_not_of(" \n") + 1);
  for (const Reasoning& reasoning : kReasonings) {
    if (prompt.ends_with(reasoning.opening)) return {"", reasoning.closing, reasoning.before_answer};
    if (prompt.ends_with(reasoning.closing)) return {};
    // Some templates name the closing tag alone, to cut the thinking out of earlier turns.
    const std::string_view sign = reasoning.before_answer.empty() ? reasoning.closing : first_of(reasoning.opening);
    if (template_source.find(sign) != std::string_view::npos) return reasoning;
  }
  return {};
}

Expression after_reasoning(Builder& builder, const Reasoning& reasoning, Expression answer) {
  if (reasoning.closing.empty()) return answer;
  const Expression thoughts = builder.text_until({builder.marker_for(first_of(reasoning.closing))});
  Expression thinking = builder.sequence({thoughts, add_markers(builder, reasoning.closing), builder.whitespace()});
  if (!reasoning.opening.empty()) {
    const Expression line_break = builder.optional(builder.literal("\n"));  // GLM writes one before the tag
    thinking = builder.optional(builder.sequence({line_break, add_markers(builder, reasoning.opening), thinking}));
  }
  return builder.sequence({thinking, add_markers(builder, reasoning.before_answer), answer});
}

}  // namespace lamina::grammar
