#include <algorithm>

#include "text/jinja/builtins.h"
#include "text/jinja/format.h"
#include "text/jinja/json.h"
#include "text/jinja/operators.h"
#include "text/jinja/print.h"
#include "text/jinja/strings.h"
#include "text/jinja/unicode.h"

namespace lamina::jinja {
namespace {

template <Case kWanted>
Value filter_case(const Call& call) {
  return change_case(call.self_as_text(), kWanted, call.budget);
}

Value escaped(const Call& call) { return escape_html(call.self_as_text(), call.budget); }

// A string, or a number of spaces.
Text indentation(const Value& width, Budget& budget) {
  return width.is_text() ? width.text() : operate(Operator::kMultiply, " ", width.integer(), budget).text();
}

Value indent(const Call& call) {
  const Text prefix = indentation(call.get(0, 4), call.budget);
  const List lines = split_lines(concatenate(call.self.text(), Text("\n"), call.budget), false, call.budget);
  TextBuilder out(call.budget);
  for (const Value& line : lines) {
    const bool first = &line == lines.data();
    if (!first) out.append("\n");
    if (first ? call.flag(1) : call.flag(2) || line.truthy()) out.append(prefix);
    out.append(line.text());
  }
  return out.finish().as_markup(call.self.text().is_markup());
}

Value filter_replace(const Call& call) {
  const int64_t most = call.get(2).is_none() ? -1 : call[2].integer();
  return replace(call.self_as_text(), to_text(call[0], call.budget), to_text(call[1], call.budget), most, call.budget);
}

Value filter_format(const Call& call) {
  const auto& [positional, keywords] = call.arguments;
  const Value values = keywords.size() > 0 ? Value(keywords) : Value(positional, ListKind::kTuple);
  return format_percent(call.self_as_text(), values, call.budget);
}

Value truncated(const Call& call) {
  const Text text = call.self_as_text();
  const Text end = call.get(2, "...").text();
  const double wanted = call.get(0, 255).number();
  const double leeway = call.get(3).is_none() ? 5 : call[3].number();
  call.budget.scan(text.size() + end.size());
  if (static_cast<double>(count_characters(text.view())) <= wanted + leeway) return text;
  const int64_t kept = truncate(std::max(wanted - static_cast<double>(count_characters(end.view())), 0.0));
  const std::string_view start = text.view().substr(0, skip_characters(text.view(), kept));
  const size_t cut = call.flag(1) ? start.size() : std::min(start.rfind(' '), start.size());
  return concatenate(text.slice(0, cut), end, call.budget);
}

Value word_count(const Call& call) {
  const Text text = call.self_as_text();
  call.budget.step(text.size());
  int64_t count = 0;
  bool in_word = false;
  for (size_t at = 0; at < text.size(); at = next_character(text.view(), at)) {
    const char32_t code = code_at(text.view(), at);
    const bool was_in_word = std::exchange(in_word, is_letter(code) || is_digit(code) || code == '_');
    if (in_word && !was_in_word) ++count;
  }
  return count;
}

Value dump_json(const Call& call) {
  JsonStyle style{.ensure_ascii = call.flag(0), .sort_keys = call.flag(3)};
  if (!call.get(1).is_none()) style.indent = indentation(call[1], call.budget);
  style.item_separator = Text(style.indent ? "," : ", ");
  style.key_separator = Text(": ");
  if (!call.get(2).is_none()) {
    if (call[2].list().size() != 2) call[2].fail_expecting("two separators");
    style.item_separator = call[2].list()[0].text();
    style.key_separator = call[2].list()[1].text();
  }
  return to_json(call.self, style, call.budget);
}

// Not in Jinja2, but templates written for GGUF files use it on the arguments of tool calls.
Value load_json(const Call& call) {
  const Text& text = call.self.text();
  call.budget.allocate(text.size(), 2 * sizeof(Value));
  const std::vector<Span> spans = text.spans();
  return parse_json(text.view(), spans.empty() ? kNoOrigin : spans.front().origin, call.budget.limits());
}

Value trimmed(const Call& call) { return strip(call.self_as_text(), call.get(0), Side::kBoth, call.budget); }

constexpr auto kTextFilters = std::to_array<Builtin>({
    {"capitalize", {}, filter_case<Case::kCapitalized>},
    {"e", {}, escaped},
    {"escape", {}, escaped},
    {"format", {Builtin::kAny}, filter_format},
    {"from_json", {}, load_json},
    {"indent", {"width", "first", "blank"}, indent},
    {"lower", {}, filter_case<Case::kLower>},
    {"replace", {"old", "new", "count"}, filter_replace},
    {"safe", {}, [](const Call& call) -> Value { return call.self_as_text().as_markup(); }},
    {"string", {}, [](const Call& call) -> Value { return call.self_as_text(); }},
    {"title", {}, filter_case<Case::kWords>},
    {"tojson", {"ensure_ascii", "indent", "separators", "sort_keys"}, dump_json},
    {"trim", {"chars"}, trimmed},
    {"truncate", {"length", "killwords", "end", "leeway"}, truncated},
    {"upper", {}, filter_case<Case::kUpper>},
    {"wordcount", {}, word_count},
});

}  // namespace

std::span<const Builtin> text_filters() { return kTextFilters; }

}  // namespace lamina::jinja
