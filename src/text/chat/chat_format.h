#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/token.h"
#include "formats/metadata.h"
#include "text/tokenizer/tokenizer.h"

namespace lamina {

struct Message {
  std::string role;
  std::string content;
  std::string reasoning;  // if not empty, the template gets it as `reasoning_content` and as `thinking`
};

struct ReplyPart {
  std::string text;
  bool is_message;  // it counts as an assistant's message, or else as the template's own text
};

struct ChatOptions {
  bool add_generation_prompt = true;
  const nlohmann::ordered_json* tools = nullptr;      // a list of definitions
  const nlohmann::ordered_json* variables = nullptr;  // an object of more variables, such as `enable_thinking`
  size_t own_prefix = 0;  // bytes that start the first JSON message's content and count as the template's own
  std::span<const ReplyPart> reply = {};  // what follows the template's text
};

struct Prompt {
  std::vector<Token> tokens;
  // Ascending counts of tokens after which a later request is likely to differ: the last token edge at or before the
  // start, and the end, of each message's text. None is zero.
  std::vector<size_t> boundaries;
  // By message: the first of those two edges, or nothing if the template wrote none of its text.
  std::vector<std::optional<size_t>> starts;
  std::string text;  // as the template wrote it
};

// The source of the model's chat template, or of a named variant such as "tool_use". A base model has none.
std::optional<std::string> find_chat_template(const Metadata& metadata, std::string_view variant = "default");

// Turns conversations into prompts. Markers that the template writes become tokens, and those that a message spells
// stay text, except for the assistant's that neither frame a turn nor end generation. Any thread may use it.
class ChatFormat {
 public:
  // `source` takes the place of the model's templates; with neither, it is an Error. The tokenizer must outlive this.
  ChatFormat(const Metadata& metadata, const Tokenizer& tokenizer, std::optional<std::string_view> source = {});
  ChatFormat(ChatFormat&&) noexcept;
  ~ChatFormat();

  Prompt prompt(std::span<const Message> messages, const ChatOptions& options = {}) const;
  // `messages` is a list of objects with a `role`. The template gets all their fields, such as `tool_calls`, unchanged.
  Prompt prompt_from_json(const nlohmann::ordered_json& messages, const ChatOptions& options = {}) const;

  // Of the template that requests with or without tools get.
  std::string_view source(bool with_tools) const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace lamina
