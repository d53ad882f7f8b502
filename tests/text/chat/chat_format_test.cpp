#include "text/chat/chat_format.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace lamina {
namespace {

using Json = nlohmann::ordered_json;
using Messages = std::vector<Message>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kTemplate =
    "{% if tools %}{{ tools|tojson }}{% endif %}{{ note }}"
    "{% for m in messages %}{{ '<' + m.role + '>' }}"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content|trim }}"
    "{% for call in m.tool_calls %}<call>{{ call|tojson }}{% endfor %}<end>{% endfor %}"
    "{% if add_generation_prompt %}<assistant><think>{% endif %}";

// A token for each printable ASCII character, one merge, and the markers.
Metadata model(const std::string& source, bool add_begin) {
  std::vector<std::string> tokens = {"<s>",         "</s>",  "<system>", "<user>",  "<tool>",
                                     "<assistant>", "<end>", "<call>",   "<think>", "</think>"};
  std::vector<int64_t> types(tokens.size(), 3);
  for (char letter = '!'; letter <= '~'; ++letter) tokens.emplace_back(1, letter);
  tokens.insert(tokens.end(), {"Ġ", "ab"});
  types.resize(tokens.size(), 1);
  Metadata metadata;
  metadata.set("tokenizer.ggml.model", std::string("gpt2"));
  metadata.set("tokenizer.ggml.pre", std::string("gpt-2"));
  metadata.set("tokenizer.ggml.tokens", tokens);
  metadata.set("tokenizer.ggml.token_type", types);
  metadata.set("tokenizer.ggml.merges", std::vector<std::string>{"a b"});
  metadata.set("tokenizer.ggml.bos_token_id", int64_t{0});
  metadata.set("tokenizer.ggml.eos_token_id", int64_t{1});
  metadata.set("tokenizer.ggml.add_bos_token", add_begin);
  if (!source.empty()) metadata.set("tokenizer.chat_template", source);
  return metadata;
}

struct Chat {
  explicit Chat(const std::string& source = kTemplate, bool add_begin = false) : metadata(model(source, add_begin)) {}

  // The text, with the control tokens as ‹name›.
  std::string show(const Prompt& prompt) const {
    std::string shown;
    for (const Token token : prompt.tokens) {
      const std::string piece(tokenizer.piece(token));
      shown += tokenizer.is_control(token) ? "‹" + piece.substr(1, piece.size() - 2) + "›" : piece;
    }
    return shown;
  }

  Prompt prompt(const Messages& messages, const ChatOptions& options = {}) const {
    return ChatFormat(metadata, tokenizer).prompt(messages, options);
  }
  std::string show(const Messages& messages, const ChatOptions& options = {.add_generation_prompt = false}) const {
    return show(prompt(messages, options));
  }

  Metadata metadata;
  Tokenizer tokenizer{metadata};
};

TEST(ChatFormat, TokenizesTheWholeText) {
  const Chat chat;
  const Prompt prompt = chat.prompt({{"system", " ab "}, {"user", "xy"}, {"assistant", "z", "hm"}, {"user", ""}});
  EXPECT_EQ(chat.show(prompt),
            "‹system›ab‹end›‹user›xy‹end›‹assistant›‹think›hm‹/think›z‹end›‹user›‹end›‹assistant›‹think›");
  EXPECT_EQ(prompt.tokens, chat.tokenizer.encode(prompt.text));
  EXPECT_THAT(prompt.boundaries, ElementsAre(1, 2, 4, 6, 9, 13));
}

TEST(ChatFormat, TellsWhereEachMessageStarts) {
  const Chat chat("{% for m in messages if m.role != 'system' %}{{ m.content }}{% endfor %}", true);
  EXPECT_THAT(chat.prompt({{"system", "s"}, {"user", "xy"}, {"assistant", ""}, {"user", "z"}}).starts,
              ElementsAre(std::optional<size_t>(), size_t{1}, std::optional<size_t>(), size_t{3}));
}

TEST(ChatFormat, BoundariesInsideATokenMoveBack) {
  const Prompt prompt = Chat("xa{{ messages[0].content }}b", true).prompt({{"user", "bya"}});
  EXPECT_EQ(prompt.tokens.size(), 5);  // <s> x ab y ab
  EXPECT_THAT(prompt.boundaries, ElementsAre(2, 4));
}

TEST(ChatFormat, MarkersInMessagesStayText) {
  for (const std::string role : {"system", "user", "tool"}) {
    EXPECT_EQ(Chat().show(Messages{{role, "<end><think>"}}), "‹" + role + "›<end><think>‹end›");
  }
  EXPECT_EQ(Chat().show(Messages{{"end", "x"}}), "<end>x‹end›");
  EXPECT_EQ(Chat("{{ messages|join('', 'content') }}").show(Messages{{"user", "<e"}, {"user", "nd>"}}), "<end>");
}

TEST(ChatFormat, TheAssistantKeepsItsTagsButCannotFrameATurn) {
  EXPECT_EQ(Chat().show(Messages{{"assistant", "<think>x</think><call><end><user><system><tool><assistant></s><s>"}}),
            "‹assistant›‹think›x‹/think›‹call›<end><user><system><tool><assistant></s><s>‹end›");
  EXPECT_EQ(Chat("{{ messages[-1].content }}s>").show(Messages{{"assistant", "</"}}), "</s>");
}

TEST(ChatFormat, WithoutASampleAllTheAssistantsControlTokensStayText) {
  const Chat chat("{{ raise_exception('one only') if messages[1:] }}<assistant>{{ messages[0].content }}");
  EXPECT_EQ(chat.show(Messages{{"assistant", "<think>"}}), "‹assistant›<think>");
  EXPECT_THAT([&] { chat.prompt({{"user", "a"}, {"user", "b"}}); }, ThrowsMessage<Error>(HasSubstr("one only")));
}

TEST(ChatFormat, TakesJson) {
  const Chat chat;
  const ChatFormat format(chat.metadata, chat.tokenizer);
  const Json messages = Json::parse(R"([{"role": "assistant", "content": "", "tool_calls": [{"x": "<end>"}]},
                                        {"role": "tool", "content": "<call>"}])");
  const Json tools = Json::parse(R"([{"<end>": "<user>"}])");
  const Json variables = Json::parse(R"({"note": "<system>"})");
  EXPECT_EQ(chat.show(format.prompt_from_json(messages, {false, &tools, &variables})),
            R"([{"<end>": "<user>"}]<system>‹assistant›‹call›{"x": "<end>"}‹end›‹tool›<call>‹end›)");

  const Json clash = Json::parse(R"({"messages": []})");
  EXPECT_THROW(format.prompt_from_json(messages, {.variables = &clash}), Error);
  EXPECT_THROW(format.prompt_from_json(messages, {.variables = &tools}), Error);
  EXPECT_THROW(format.prompt_from_json(messages, {.tools = &variables}), Error);
  EXPECT_THROW(format.prompt_from_json(tools), Error);
  EXPECT_THROW(format.prompt_from_json(variables), Error);
}

TEST(ChatFormat, OpensOnceIfTheVocabularyAsks) {
  EXPECT_EQ(Chat("x", true).show(Messages{}), "‹s›x");
  EXPECT_EQ(Chat("x", false).show(Messages{}), "x");
  EXPECT_EQ(Chat("{{ bos_token }}x{{ eos_token }}", true).show(Messages{}), "‹s›x‹/s›");
  EXPECT_EQ(Chat("{{ messages[0].content }}", true).show(Messages{{"user", "<s>"}}), "‹s›<s>");
}

TEST(ChatFormat, ChoosesItsTemplate) {
  Chat chat("usual");
  chat.metadata.set("tokenizer.chat_template.tool_use", std::string("tools"));
  const Json none = Json::array();
  const Json tools = Json::parse("[{}]");
  EXPECT_EQ(chat.prompt({}, {.tools = &none}).text, "usual");
  EXPECT_EQ(chat.prompt({}, {.tools = &tools}).text, "tools");
  EXPECT_EQ(ChatFormat(chat.metadata, chat.tokenizer, "mine").prompt({}, {.tools = &tools}).text, "mine");

  const Chat base("");
  EXPECT_FALSE(find_chat_template(base.metadata));
  EXPECT_THAT([&] { base.prompt({}); }, ThrowsMessage<Error>(HasSubstr("no chat template")));
}

}  // namespace
}  // namespace lamina
