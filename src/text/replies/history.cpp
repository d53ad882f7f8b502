#include "text/replies/history.h"

#include <algorithm>

#include "base/error.h"
#include "text/replies/pattern.h"

namespace lamina::replies {
namespace {

// Stands for a turn that a template insists on. Some refuse an empty one.
constexpr const char* kNoWords = "...";

bool is(const Json& message, const char* role) { return message["role"] == role; }
bool has_calls(const Json& message) { return message.contains("tool_calls"); }
Json make_message(const char* role, std::string content) { return {{"role", role}, {"content", std::move(content)}}; }

void append(Json& field, const std::string& more, std::string_view gap = "\n\n") {
  if (!field.is_string()) field = "";
  auto& text = field.get_ref<std::string&>();
  text.append(text.empty() || more.empty() ? "" : gap).append(more);
}

std::string text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return "";
  if (!found->is_string()) fail("{} must be a string", key);
  return *found;
}

Json complete_message(Json message) {
  if (text_at(message, "role").empty()) fail("a message needs a role");
  if (is(message, "developer")) message["role"] = "system";
  message["content"] = text_at(message, "content");
  if (const std::string reasoning = text_at(message, "reasoning_content"); !reasoning.empty()) {
    message["thinking"] = reasoning;
  }
  if (is(message, "tool")) message["tool_call_id"] = text_at(message, "tool_call_id");
  if (!has_calls(message)) return message;
  if (!message["tool_calls"].empty() && !message["tool_calls"].is_array()) fail("tool_calls must be a list");
  for (Json& call : message["tool_calls"]) {
    if (!call.contains("function") || text_at(call["function"], "name").empty()) fail("a tool call needs a name");
    call["id"] = text_at(call, "id");
    if (call["function"]["arguments"].is_null()) call["function"]["arguments"] = Json::object();
  }
  if (message["tool_calls"].empty()) message.erase("tool_calls");
  return message;
}

std::string fitting_id(const Json& call, size_t number, Family::Ids ids) {
  constexpr size_t kNine = 9;
  const std::string id = call["id"];
  if (ids == Family::Ids::numbered) return fmt::format("functions.{}:{}", text_at(call["function"], "name"), number);
  const bool is_plain = std::ranges::all_of(id, [](uint8_t byte) { return std::isalnum(byte) != 0; });
  const bool fits = ids == Family::Ids::any ? !id.empty() : id.size() == kNine && is_plain;
  return fits ? id : fmt::format("call{:05}", number % 100'000);
}

// Gives each result its call's name, and both an id that the template takes. A result without an id goes with the first
// call that has none yet.
void link_results(Json& messages, Family::Ids ids) {
  std::multimap<std::string, const Json*> unanswered;
  size_t number = 0;
  for (Json& message : messages) {
    if (has_calls(message)) {
      unanswered.clear();
      for (Json& call : message["tool_calls"]) {
        unanswered.emplace(call["id"], &call);
        call["id"] = fitting_id(call, number++, ids);
      }
    } else if (is(message, "tool")) {
      const std::string id = message["tool_call_id"];
      const auto found = unanswered.lower_bound(id);
      if (found == unanswered.end() || (found->first != id && !id.empty())) continue;
      message["tool_call_id"] = (*found->second)["id"];
      message["name"] = (*found->second)["function"]["name"];
      unanswered.erase(found);
    }
  }
}

// Each call gets a message of its own, followed by its result.
Json one_call_at_a_time(Json messages) {
  Json split = Json::array();
  for (size_t index = 0; index < messages.size();) {
    Json message = std::move(messages[index++]);
    if (!has_calls(message)) {
      split.push_back(std::move(message));
      continue;
    }
    std::multimap<Json, Json> results;
    for (; index < messages.size() && is(messages[index], "tool"); ++index) {
      results.emplace(messages[index]["tool_call_id"], messages[index]);
    }
    for (Json& call : std::exchange(message["tool_calls"], {})) {
      message["tool_calls"] = Json::array({call});
      split.push_back(std::exchange(message, make_message("assistant", "")));
      if (auto result = results.extract(call["id"])) split.push_back(std::move(result.mapped()));
    }
    for (auto& [id, result] : results) split.push_back(std::move(result));
  }
  return split;
}

// Of a family whose arguments are JSON.
std::string write_calls(const Json& calls, const Family& family) {
  std::string text = write_pattern(family.open);
  for (const Json& call : calls) {
    if (&call != &calls.front()) text += write_pattern(family.between);
    text += write_pattern(family.head, text_at(call["function"], "name")) + spaced_json(call["function"]["arguments"]) +
            write_pattern(family.tail);
  }
  return text + write_pattern(family.close);
}

void adapt_reply(Json& message, const Abilities& abilities, const Family& family, const Thinking& thinking) {
  if (thinking.goes_in_content && message.contains("thinking")) {
    message["content"] = fmt::format("{}{}{}{}", thinking.open, text_at(message, "thinking"), thinking.close,
                                     text_at(message, "content"));
    message.erase("thinking");
    message.erase("reasoning_content");
  }
  if (!has_calls(message)) return;
  if (family.has_one_text && message.contains("thinking")) {
    append(message["thinking"], std::exchange(message["content"], ""));
  }
  if (!abilities.calls) {
    const std::string calls = write_calls(message["tool_calls"], family);
    append(message["content"], calls, "\n");
    message.erase("tool_calls");
    return;
  }
  for (Json& call : message["tool_calls"]) {
    Json& arguments = call["function"]["arguments"];
    if (!abilities.object_arguments && !arguments.is_string()) arguments = spaced_json(arguments);
    for (Json& value : arguments) {
      if (!abilities.nested_values && value.is_structured()) value = spaced_json(value);
    }
  }
}

// Rewrites the roles that the template lacks. Such a message joins a neighbour, so that it makes no turn of its own.
Json with_known_roles(Json messages, const Abilities& abilities) {
  Json known = Json::array();
  bool last_is_rewritten = false;
  for (Json& message : messages) {
    const bool is_system = is(message, "system") && !(known.empty() ? abilities.first_system : abilities.later_system);
    const bool is_result = is(message, "tool") && !abilities.results;
    std::string content = message["content"];
    if (is_result) content.insert(0, "<tool_response>\n").append("\n</tool_response>");
    const bool follows_user = !known.empty() && is(known.back(), "user");
    if (is_system ? !known.empty() && !is(known.back(), "assistant")
                  : follows_user && last_is_rewritten && (is_result || is(message, "user"))) {
      append(known.back()["content"], content, is_result ? "\n" : "\n\n");
    } else {
      known.push_back(is_system || is_result ? make_message("user", std::move(content)) : std::move(message));
    }
    last_is_rewritten = is_system || is_result;
  }
  return known;
}

// Gives the size of the part that is our own.
size_t describe_tools(Json& messages, const Json& tools, const Family& family) {
  const Json example = {{"function", {{"name", "TOOL_NAME"}, {"arguments", {{"PARAMETER", "VALUE"}}}}}};
  const std::string instructions = fmt::format(
      "You can call tools. To call one, write its name and its arguments in this form, and then wait for the result:\n"
      "{}\n\nIf you need no tool, answer as usual. The tools are:",
      write_calls(Json::array({example}), family));
  Json text = instructions;
  for (const Json& tool : tools) append(text, spaced_json(tool["function"]), "\n");
  if (messages.empty() || !is(messages[0], "system")) messages.insert(messages.begin(), make_message("system", ""));
  append(text, messages[0]["content"]);
  messages[0]["content"] = std::move(text);
  return instructions.size();
}

}  // namespace

History adapt_history(const Json& messages, const Json& tools, const Abilities& abilities, const Family& family,
                      const Thinking& thinking) {
  Json list = Json::array();
  for (const Json& message : messages) {
    list.push_back(within(fmt::format("messages[{}]", list.size()), [&] { return complete_message(message); }));
  }
  link_results(list, family.ids);
  if (family.has_one_call) list = one_call_at_a_time(std::move(list));
  for (Json& message : list) {
    if (is(message, "assistant")) adapt_reply(message, abilities, family, thinking);
  }
  const size_t own_prefix = tools.empty() || abilities.tools ? 0 : describe_tools(list, tools, family);
  return {with_known_roles(std::move(list), abilities), own_prefix};
}

Json alternate_roles(Json messages) {
  Json turns = Json::array();
  bool user_has_spoken = false;
  for (Json& message : messages) {
    const bool is_user = is(message, "user");
    if (!is_user && !is(message, "system") && !user_has_spoken) turns.push_back(make_message("user", kNoWords));
    user_has_spoken = user_has_spoken || !is(message, "system");
    if (is_user && !turns.empty() && (is(turns.back(), "tool") || has_calls(turns.back()))) {
      turns.push_back(make_message("assistant", kNoWords));
    }
    if (is(message, "assistant") && !has_calls(message) && message["content"] == Json(""))
      message["content"] = kNoWords;
    if (!turns.empty() && turns.back()["role"] == message["role"] && !is(message, "tool") && !has_calls(turns.back())) {
      append(turns.back()["content"], message["content"]);
      if (has_calls(message)) turns.back()["tool_calls"] = message["tool_calls"];
    } else {
      turns.push_back(std::move(message));
    }
  }
  if (!user_has_spoken) turns.push_back(make_message("user", kNoWords));
  return turns;
}

}  // namespace lamina::replies
