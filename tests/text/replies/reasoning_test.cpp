#include "text/replies/reasoning.h"
#include "text/replies/examples.h"

namespace lamina::replies {
namespace {

using testing::EndsWith;

TEST(Reasoning, IsSplitOffInEveryForm) {
  const Reply both{.content = "Yes. ", .reasoning = "Well,\n\nso."};
  for (const Strings& controls : {Strings(), kMarkers}) {
    const auto read = [&](const std::string& source, const char* text) {
      return read_at_every_split(source, controls, kHello, text);
    };
    EXPECT_EQ(read(kHermes, "\n<think>\nWell,\n\nso.\n</think>\n\nYes. "), both);
    EXPECT_EQ(read(kThinksAtOnce, "Well,\n\nso.</think>Yes. "), both);
    EXPECT_EQ(read(kPlain + "{#<|channel>#}", "<|channel>thought\nWell,\n\nso.<channel|>Yes. "), both);
    EXPECT_EQ(read(kPlain + "{#[THINK]#}", "[THINK]Well,\n\nso.[/THINK]Yes. "), both);
    EXPECT_EQ(
        read(kPlain + "{#<|channel|>analysis#}",
             "<|channel|>analysis<|message|>Well,\n\nso.<|end|><|start|>assistant<|channel|>final<|message|>Yes. "),
        both);
    EXPECT_EQ(read(kThinksAtOnce, "Cut </thi"), Reply{.reasoning = "Cut </thi"});
  }
  EXPECT_TRUE(Model(kHermes).protocol.can_think());
  EXPECT_FALSE(Model(kPlain).protocol.can_think());
}

TEST(Reasoning, CanStayInTheContent) {
  Question question = kHello;
  question.splits_reasoning = false;
  question.stop = {"b"};
  EXPECT_EQ(Model(kHermes, kMarkers).read(question, "<think>\nb\n</think>\n\nab"),
            (Reply{"<think>\nb\n</think>\n\na", "", {}, "b"}));
  EXPECT_EQ(Model(kThinksAtOnce).read(question, "x</think>y").content, "<think>x</think>y");
}

TEST(Reasoning, IsSwitchedByTheTemplateOrElseClosedForIt) {
  Question question = kHello;
  question.thinks = false;
  question.effort = "low";
  EXPECT_THAT(Model(kHermes + "{{ 'on' if enable_thinking else reasoning_effort }}").prompt(question),
              EndsWith("[assistant]low"));
  const Model model(kThinksAtOnce);
  EXPECT_THAT(model.prompt(question), EndsWith("[assistant]<think>\n\n</think>\n\n"));
  EXPECT_EQ(model.read(question, "Hi."), Reply{.content = "Hi."});
  EXPECT_THAT(Model(kPlain).prompt(question), EndsWith("[assistant]"));
}

TEST(Reasoning, StaysFreeBeforeAFormat) {
  Question question = kHello;
  question.schema = Json::parse(R"({"type": "integer"})");
  EXPECT_TRUE(Model(kHermes).allows(question, "<think>any {</think>\n\n12"));
  EXPECT_TRUE(Model(kHermes).allows(question, "12"));
  EXPECT_FALSE(Model(kHermes).allows(question, "<think>12"));
  EXPECT_FALSE(Model(kPlain).allows(question, "<think></think>12"));
  EXPECT_FALSE(Model(kThinksAtOnce).allows(question, "12"));
  question = with_tools();
  question.gbnf = "root ::= \"yes\"";
  const Model model(kThinksAtOnce, kMarkers);
  EXPECT_TRUE(model.allows(question, "no</think>yes"));
  EXPECT_TRUE(model.allows(question, "no</think>" + kGetCall));
  EXPECT_FALSE(model.allows(question, "yes</think>no"));
}

TEST(Reasoning, StaysFreeWithoutAProtocolToo) {
  const auto allows = [](const std::string& source, std::string_view prompt, std::string_view text) {
    const Model model(kPlain, kMarkers);
    grammar::Builder builder(model.vocabulary);
    const Reasoning reasoning = find_reasoning(source, prompt);
    grammar::Matcher matcher(
        builder.build(after_reasoning(builder, model.tokenizer, reasoning, builder.literal("42"))));
    const auto accept = [&](Token token) { return matcher.accept(token); };
    return std::ranges::all_of(model.tokenizer.encode(text), accept) && matcher.is_complete();
  };
  const std::string analysis = "<|channel|>analysis<|message|>";
  const std::string last = "<|channel|>final<|message|>";
  EXPECT_TRUE(allows(analysis, "<|start|>assistant", last + "42"));
  EXPECT_TRUE(allows(analysis, "<|start|>assistant", analysis + "final<|end|><|start|>assistant" + last + "42"));
  EXPECT_FALSE(allows(analysis, "<|start|>assistant", analysis + "42"));
  EXPECT_FALSE(allows(analysis, "<|start|>assistant", last + "final"));
  EXPECT_TRUE(allows("<mm:think>", "", "<mm:think>so</mm:think>\n42"));
  EXPECT_TRUE(allows("</think>", "<think>\n", "so</think>42"));
  EXPECT_FALSE(allows("</think>", "</think>", " 42"));
  EXPECT_FALSE(allows("", "", "<think></think>42"));
}

}  // namespace
}  // namespace lamina::replies
