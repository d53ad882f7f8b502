#include "text/chat/conversation.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "text/jinja/json.h"

namespace lamina::chat {
namespace {

using jinja::Dict;
using jinja::List;
using jinja::Origin;
using jinja::Text;
using jinja::Value;

// Templates build markers from roles, as in '<|' + role + '|>', so a usual role counts as the template's own text.
Text role_text(std::string_view role, Origin origin) {
  static constexpr std::array kUsual = {"system",   "developer", "user",  "assistant",  "tool",
                                        "function", "ipython",   "model", "observation"};
  return Text(std::string(role), std::ranges::find(kUsual, role) != kUsual.end() ? jinja::kNoOrigin : origin);
}

Text with_own_prefix(const Text& text, size_t size) {
  const jinja::Limits limits;
  jinja::Budget budget(limits);
  return concatenate(Text(std::string(text.view().substr(0, size))), text.slice(size, text.size()), budget);
}

Value read_option(const nlohmann::ordered_json* json, std::string_view name) {
  if (json == nullptr) return nullptr;
  return within(name, [&] { return jinja::from_json(*json, kToolsAndVariables); });
}

}  // namespace

List to_values(std::span<const Message> messages) {
  List values;
  for (const Message& message : messages) {
    const auto origin = static_cast<Origin>(values.size());
    Dict fields;
    fields.set("role", role_text(message.role, origin));
    fields.set("content", Text(message.content, origin));
    if (!message.reasoning.empty()) {
      const Text reasoning(message.reasoning, origin);
      fields.set("reasoning_content", reasoning);
      fields.set("thinking", reasoning);
    }
    values.emplace_back(std::move(fields));
  }
  return values;
}

List json_to_values(const nlohmann::ordered_json& messages, size_t own_prefix) {
  List values = within("messages", [&] { return jinja::from_json_list(messages); });
  for (Origin index = 0; index < std::ssize(values); ++index) {
    const Value* role = values[index].is_dict() ? values[index].dict().find("role") : nullptr;
    if (role == nullptr || !role->is_text())
      fail("messages[{}] must be an object with a string as its \"role\"", index);
    Dict fields = values[index].dict();
    fields.set("role", role_text(role->text().view(), index));
    if (index == 0 && own_prefix > 0)
      fields.set("content", with_own_prefix(fields.find("content")->text(), own_prefix));
    values[index] = std::move(fields);
  }
  return values;
}

Text with_reply(const Text& prompt, std::span<const ReplyPart> reply) {
  if (reply.empty()) return prompt;
  const jinja::Limits limits;
  jinja::Budget budget(limits);
  jinja::TextBuilder text(budget);
  text.append(prompt);
  for (const ReplyPart& part : reply) text.append(part.text, part.is_message ? kBegunReply : jinja::kNoOrigin);
  return text.finish();
}

bool is_assistant(const Value& message) { return message.dict().find("role")->text().view() == "assistant"; }

Dict token_variables(const Metadata& metadata, const Tokenizer& tokenizer) {
  Dict variables;
  const auto add = [&](const char* name, std::optional<int64_t> token) {
    if (!token || *token < 0 || std::cmp_greater_equal(*token, tokenizer.size())) return;
    variables.set(name, Text(std::string(tokenizer.piece(static_cast<Token>(*token)))));
  };
  // A vocabulary without one of these two gives an empty string, so that `bos_token + text` still works.
  variables.set("bos_token", "");
  variables.set("eos_token", "");
  add("bos_token", tokenizer.begin_token());
  add("eos_token", tokenizer.end_token());
  add("unk_token", metadata.integer("tokenizer.ggml.unknown_token_id"));
  add("pad_token", metadata.integer("tokenizer.ggml.padding_token_id"));
  add("sep_token", metadata.integer("tokenizer.ggml.seperator_token_id"));  // GGUF's spelling
  add("mask_token", metadata.integer("tokenizer.ggml.mask_token_id"));
  return variables;
}

Dict all_variables(const Dict& tokens, const List& messages, const ChatOptions& options) {
  const Value tools = read_option(options.tools, "tools");
  if (!tools.is_none() && !tools.is_list()) fail("tools must be a list");
  Dict variables = tokens;
  variables.set("messages", messages);
  variables.set("tools", tools.truthy() ? tools : nullptr);
  variables.set("add_generation_prompt", options.add_generation_prompt);

  if (const Value more = read_option(options.variables, "template variables"); !more.is_none()) {
    if (!more.is_dict()) fail("template variables must be an object");
    for (const auto& [name, value] : more.dict().entries()) {
      if (variables.find(name) != nullptr) {
        fail("the template variable {} comes from the request or the model; leave it out", quote(name.text().view()));
      }
      variables.set(name, value);
    }
  }
  if (variables.find("documents") == nullptr) variables.set("documents", nullptr);
  return variables;
}

}  // namespace lamina::chat
