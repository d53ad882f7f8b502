#include <random>

#include "text/replies/examples.h"

namespace lamina::replies {
namespace {

using testing::EndsWith;
using testing::StartsWith;

TEST(Replies, AreNotFramedAgainIfThePromptHasOpenedTheAnswer) {
  const Model model("{#<|START_THINKING|>#}" + kPlain + "<|START_RESPONSE|>");
  Question question = kHello;
  question.thinks = false;
  question.gbnf = "root ::= \"yes\"";
  EXPECT_THAT(model.prompt(question), EndsWith("[assistant]<|START_RESPONSE|>"));
  EXPECT_TRUE(model.allows(question, "yes<|END_RESPONSE|>"));
  EXPECT_EQ(model.read(question, "yes<|END_RESPONSE|>"), Reply{.content = "yes"});
  question = {.messages = Json::array({say("user", "Go."), say("assistant", "It is")}), .continues = true};
  EXPECT_THAT(model.prompt(question), EndsWith("[assistant]<|START_RESPONSE|>It is"));
}

TEST(Replies, GoOnFromWhereTheyAreBegun) {
  const Model model(kThinksAtOnce, {"<think>", "</think>", "[/]"});
  Question question{.messages = Json::array({say("user", "Go."), say("assistant", "It is [/]")}), .continues = true};
  const Turn turn = model.protocol.ask(question);
  EXPECT_THAT(turn.prompt.text, EndsWith("[assistant]<think>\n\n</think>\n\nIt is [/]"));
  EXPECT_EQ(turn.prompt.tokens.back(), ']');
  EXPECT_EQ(model.read(question, " so."), Reply{.content = " so."});
  question.messages[1] = {{"role", "assistant"}, {"content", ""}, {"reasoning_content", "First"}};
  EXPECT_THAT(model.prompt(question), EndsWith("[assistant]<think>\nFirst"));
  EXPECT_EQ(model.read(question, " this.</think>So."), (Reply{"So.", " this."}));
  question.messages[1] = say("assistant", "<think>\nFirst");
  EXPECT_THAT(model.prompt(question), EndsWith("[assistant]<think>\nFirst"));
}

TEST(Replies, StopOnlyInTheContent) {
  Question question = with_tools();
  question.stop = {"name", "ame!", "text", "é!"};
  const auto read = [&](const std::string& text) { return read_at_every_split(kHermes, {}, question, text); };
  EXPECT_EQ(read("<think>name</think>A name!"), (Reply{"A ", "name", {}, "name"}));
  EXPECT_EQ(read("café"), Reply{.content = "café"});
  const Reply reply = read("nam\n" + example_of("hermes").text);
  EXPECT_EQ(reply.content, "nam");
  EXPECT_EQ(reply.calls.size(), 2U);
  EXPECT_EQ(reply.stopped_by, "");
}

TEST(Replies, RenderAsTheyCameWhenSentBack) {
  const std::string tight =
      "{{ tools|tojson }}{% for m in messages %}[{{ m.role }}]{% if m.thinking %}<think>{{ m.thinking }}</think>{% "
      "endif %}"
      "{{ m.content }}{% for call in m.tool_calls %}{% set c = call.function %}" +
      kJsonCall + "{% endfor %}[/]{% endfor %}[assistant]";
  const std::string text = "<think>\nHm.\n</think>\n\nLooking.\n" + kGetCall;
  for (const std::string& source : {kHermes, tight}) {
    const Model model(source, kMarkers);
    Question question = with_tools();
    const Reply reply = model.read(question, text);
    const std::string expected = model.prompt(question) + text;
    add_calls(question.messages, reply.parsed_calls(), reply.content, reply.reasoning);
    EXPECT_THAT(model.prompt(question), StartsWith(expected));
  }
}

TEST(Replies, DoNotDependOnTheirTokens) {
  std::mt19937 random(2);
  for (const Example& example : examples()) {
    const Strings scraps = {example.text, "<think>", "</think>", "\n", " ", "é", "stop", "\xff", "}"};
    Question question = with_tools();
    question.stop = {"stop ", "op"};
    for (int round = 0; round < 2; ++round) {
      std::string text;
      for (int part = 0; part < 6; ++part) {
        const std::string& scrap = scraps[random() % 2 == 0 ? 0 : random() % scraps.size()];
        text += scrap.substr(0, random() % 3 == 0 ? scrap.size() : random() % 50);
      }
      read_at_every_split(source_of(example), round == 0 ? kMarkers : Strings(), question, text);
    }
  }
}

// With quadratic work these would not end.
TEST(Replies, MayHaveAMegabyte) {
  const Model model(source_of(example_of("qwen-xml")));
  const Turn turn = model.protocol.ask(with_tools());
  const auto read = [&](std::string text, const std::string& unit, const std::string& end) {
    while (text.size() < (1 << 20)) text += unit;
    text += end;
    const auto reader = turn.new_reader();
    size_t size = 0;
    for (const uint8_t byte : text) {
      for (const Piece& piece : reader->push(byte)) size += piece.text.size();
    }
    return size;
  };
  EXPECT_GT(read("<tool_call>", " ", "."), 1U << 20);
  EXPECT_GT(read("<think>a", "\n", "."), 1'000'000U);
  EXPECT_GT(read("<tool_call><function=get_all><parameter=list>", "[", "</parameter>"), 1'000'000U);
}

}  // namespace
}  // namespace lamina::replies
