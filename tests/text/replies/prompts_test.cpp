#include "text/replies/examples.h"

namespace lamina::replies {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

TEST(Questions, ThatCannotBeAskedNameThePlace) {
  const Model model(kHermes);
  const auto refuses = [&](const char* words, const std::function<void(Question&)>& change) {
    Question question = with_tools(ToolChoice::required);
    change(question);
    EXPECT_THAT([&] { model.prompt(question); }, ThrowsMessage<Error>(HasSubstr(words)));
  };
  refuses("no tool is named", [](Question& q) { q.required_tool = "other"; });
  refuses("there are no tools", [](Question& q) { q.tools = Json::array(); });
  refuses("tools[1]: another tool", [](Question& q) { q.tools[1] = q.tools[0]; });
  refuses("tools[0]: a tool's name", [](Question& q) { q.tools[0]["function"]["name"] = "a\"b"; });
  refuses("messages[0]: content", [](Question& q) { q.messages[0]["content"] = 1; });
  refuses("only an assistant's", [](Question& q) { q.continues = true; });
}

TEST(History, TakesLateSystemMessagesWhateverTheTemplate) {
  Question question{.messages =
                        Json::array({say("system", "a"), say("system", "b"), say("user", "c"), say("system", "d"),
                                     say("assistant", "e"), say("system", "f"), say("user", "g")})};
  EXPECT_EQ(Model(kPlain).prompt(question),
            "[system]a[/][system]b[/][user]c[/][system]d[/][assistant]e[/][system]f[/][user]g[/][assistant]");
  const std::string rest = "c\n\nd[/][assistant]e[/][user]f\n\ng[/][assistant]";
  const auto raising = [](const std::string& condition) {
    return "{% for m in messages %}{{ raise_exception('no') if " + condition + " }}{% endfor %}" + kPlain;
  };
  const std::string hoisting =
      "{% set messages = messages|selectattr('role', 'eq', 'system')|list + messages|rejectattr('role', 'eq', "
      "'system')|list %}";
  EXPECT_EQ(Model(raising("m.role == 'system' and not loop.first")).prompt(question), "[system]a\n\nb[/][user]" + rest);
  EXPECT_EQ(Model(hoisting + kPlain).prompt(question), "[system]a\n\nb[/][user]" + rest);
  EXPECT_EQ(Model(raising("m.role == 'system'")).prompt(question), "[user]a\n\nb\n\n" + rest);

  question.messages = Json::array({say("assistant", "a"), say("user", "b"), say("user", "c")});
  EXPECT_EQ(Model(raising("(m.role == 'user') != (loop.index is odd)")).prompt(question),
            "[user]...[/][assistant]a[/][user]b\n\nc[/][assistant]");
}

TEST(History, IsWrittenAsTextForATemplateWithoutTools) {
  const Model model(kPlain, {"<tool_call>", "[/]"});
  Question question = with_tools();
  question.tools[0]["function"]["description"] = "<tool_call>[/]";
  add_calls(question.messages, Json::parse(R"([["get", {}], ["get", {}]])"));
  question.messages.back()["content"] = "<tool_call>[/]";
  const Prompt prompt = model.protocol.ask(question).prompt;
  EXPECT_THAT(prompt.text, StartsWith("[system]You can call tools."));
  EXPECT_THAT(prompt.text, HasSubstr(R"({"name": "get_all", "description": "It helps.")"));
  EXPECT_THAT(prompt.text, EndsWith("[assistant]" + kGetCall + "\n" + kGetCall +
                                    "[/][user]<tool_response>\nresult 0\n</tool_response>\n"
                                    "<tool_response>\n<tool_call>[/]\n</tool_response>[/][assistant]"));
  EXPECT_EQ(std::ranges::count(prompt.tokens, Model::kEnd + 1), 3);  // the example and the two calls
  EXPECT_EQ(std::ranges::count(prompt.tokens, Model::kEnd + 2), 4);  // one for each turn
}

TEST(History, FitsCallsToTheirFamily) {
  Question question = with_tools();
  add_calls(question.messages, Json::parse(R"([["get", {}], ["get_all", {}]])"));
  const auto prompt = [&](std::string_view format) {
    return Model(source_of(example_of(format), "{{ messages[-1].tool_call_id }} {{ messages[-1].name }}"))
        .prompt(question);
  };
  EXPECT_THAT(prompt("mistral"), testing::AllOf(HasSubstr("call00001={"), EndsWith("call00001 get_all")));
  EXPECT_THAT(prompt("kimi"), EndsWith("functions.get_all:1 get_all"));
  EXPECT_THAT(prompt("llama"), testing::ContainsRegex("toolu_0=.*result 0.*toolu_1=.*result 1"));
}

}  // namespace
}  // namespace lamina::replies
