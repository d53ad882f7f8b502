#include "text/chat/markers.h"

#include <algorithm>

#include "base/error.h"
#include "text/chat/conversation.h"

namespace lamina::chat {
namespace {

// It ends with the user and has no tool calls, so that the template has no cause to write tags within a reply.
jinja::List sample_conversation(bool with_system, bool with_tool) {
  std::vector<Message> messages = {{"user", "a"}, {"assistant", "a"}, {"user", "a"}};
  if (with_tool) messages.insert(messages.begin() + 2, {{"tool", "a"}, {"assistant", "a"}});
  if (with_system) messages.insert(messages.begin(), {"system", "a"});
  jinja::List values = to_values(messages);
  if (with_tool) {
    jinja::Value& result = values[values.size() - 3];
    jinja::Dict fields = result.dict();
    fields.set("name", "a");
    fields.set("tool_call_id", "123456789");  // Mistral's templates insist on nine characters
    result = std::move(fields);
  }
  return values;
}

// The fullest sample that the template accepts.
std::optional<jinja::Text> render_sample(const jinja::Template& format, const jinja::Dict& token_variables) {
  for (const bool with_system : {true, false}) {
    for (const bool with_tool : {true, false}) {
      try {
        const jinja::List messages = sample_conversation(with_system, with_tool);
        return format.render(all_variables(token_variables, messages, {.add_generation_prompt = false}));
      } catch (const Error&) {
        continue;
      }
    }
  }
  return std::nullopt;
}

// Also finds a marker that reaches into the span from outside.
void add_marker_ranges(std::string_view text, const jinja::Span& span, std::string_view marker,
                       std::vector<ByteRange>& ranges) {
  const std::string_view reach = text.substr(0, span.end + marker.size() - 1);
  const size_t first = span.begin - std::min(span.begin, marker.size() - 1);
  for (size_t at = reach.find(marker, first); at != std::string_view::npos; at = reach.find(marker, at + 1)) {
    ranges.push_back({std::max(at, span.begin), std::min(at + marker.size(), span.end)});
  }
}

std::vector<ByteRange> merged(std::vector<ByteRange> ranges) {
  std::ranges::sort(ranges, {}, &ByteRange::begin);
  std::vector<ByteRange> result;
  for (const ByteRange& range : ranges) {
    if (result.empty() || range.begin > result.back().end) result.push_back(range);
    result.back().end = std::max(result.back().end, range.end);
  }
  return result;
}

}  // namespace

std::vector<std::string> turn_markers(const jinja::Template& format, const jinja::Dict& token_variables,
                                      const Tokenizer& tokenizer) {
  const std::optional<jinja::Text> sample = render_sample(format, token_variables);
  std::vector<bool> frames(tokenizer.size(), !sample);
  if (sample) {
    for (const Token token : tokenizer.encode(sample->view())) frames[token] = true;
  }
  if (const std::optional<Token> begin = tokenizer.begin_token()) frames[*begin] = true;

  std::vector<std::string> markers;
  for (Token token = 0; token < std::ssize(frames); ++token) {
    const bool reserved = tokenizer.ends_generation(token) || (frames[token] && tokenizer.is_control(token));
    if (reserved && !tokenizer.piece(token).empty()) markers.emplace_back(tokenizer.piece(token));
  }
  return markers;
}

std::vector<ByteRange> plain_ranges(const jinja::Text& text, const jinja::List& messages,
                                    std::span<const std::string> markers) {
  std::vector<ByteRange> ranges;
  for (const jinja::Span& span : text.spans()) {
    if (span.origin == kBegunReply || (span.origin != kToolsAndVariables && is_assistant(messages[span.origin]))) {
      for (const std::string& marker : markers) add_marker_ranges(text.view(), span, marker, ranges);
    } else {
      ranges.push_back({span.begin, span.end});
    }
  }
  return merged(std::move(ranges));
}

}  // namespace lamina::chat
