#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "text/chat/chat_format.h"
#include "text/grammar/grammar.h"
#include "text/replies/reader.h"

namespace lamina::replies {

// What a client asks of a model's next turn.
struct Question {
  using Json = nlohmann::ordered_json;
  enum class ToolChoice { automatic, none, required };

  // OpenAI's shapes. Each message has a `role` (system, user, assistant or tool) and a string `content`. An assistant's
  // may have `reasoning_content` and `tool_calls`, each {id, type, function: {name, arguments}} with the arguments as
  // an object. A tool's has `tool_call_id`. Each tool is {type, function: {name, description, parameters, strict}}.
  Json messages = Json::array();
  Json tools = Json::array();
  ToolChoice tool_choice = ToolChoice::automatic;
  std::optional<std::string> required_tool;  // with ToolChoice::required: this one alone
  bool parallel_calls = true;

  // The answer obeys one of these at most. Reasoning stays free.
  std::optional<Json> schema;
  std::optional<std::string> gbnf;

  Json variables = Json::object();    // more for the template
  std::optional<bool> thinks;         // by default, as the template has it
  std::optional<std::string> effort;  // of the thinking: "low", "medium" or "high"
  bool splits_reasoning = true;       // or it stays in the content, with its tags
  bool continues = false;             // the last message is the assistant's, and the reply goes on from its end
  bool opens_reply = true;            // or the prompt ends with the last message
  std::vector<std::string> stop;      // they count in the content alone
};

struct Turn {
  Prompt prompt;
  std::shared_ptr<const grammar::Grammar> grammar;  // may be null
  std::function<std::unique_ptr<Reader>()> new_reader;
};

// How one model is asked, and how its reasoning and tool calls are read. Any thread may use it.
class Protocol {
 public:
  using Vocabulary = std::function<std::shared_ptr<const grammar::Vocabulary>()>;  // asked only for a grammar

  // See ChatFormat. The tokenizer outlives this and its readers.
  Protocol(const Metadata& metadata, const Tokenizer& tokenizer, Vocabulary vocabulary,
           std::optional<std::string_view> source = {});
  Protocol(Protocol&&) noexcept;
  ~Protocol();

  // What cannot be asked or enforced is an Error that names the place.
  Turn ask(const Question& question) const;

  bool can_think() const;
  // The name of the family in docs/tools.md.
  std::string_view tool_format() const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace lamina::replies
