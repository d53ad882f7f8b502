#include <filesystem>
#include <iostream>

#include "base/environment.h"
#include "base/file.h"
#include "text/replies/support.h"

namespace lamina::replies {
namespace {

// Where the calls start and end in a rendered conversation.
const std::map<std::string_view, std::pair<std::string, std::string>> kEnds = {
    {"generic", {"<tool_call>", "</tool_call>"}},
    {"hermes", {"<tool_call>", "</tool_call>"}},
    {"qwen-xml", {"<tool_call>", "</tool_call>"}},
    {"glm", {"<tool_call>", "</tool_call>"}},
    {"seed", {"<seed:tool_call>", "</seed:tool_call>"}},
    {"minimax", {"<minimax:tool_call>", "</minimax:tool_call>"}},
    {"llama", {"{\"name\"", "}}"}},
    {"functionary", {"<function=", "</function>"}},
    {"mistral", {"[TOOL_CALLS]", "}"}},
    {"mistral-list", {"[TOOL_CALLS]", "}]"}},
    {"deepseek-v3", {"<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"}},
    {"deepseek-v3.1", {"<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"}},
    {"deepseek-dsml", {"<｜DSML｜", "_calls>"}},
    {"gemma", {"<|tool_call>", "<tool_call|>"}},
    {"functiongemma", {"<start_function_call>", "<end_function_call>"}},
    {"kimi", {"<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"}},
    {"command", {"<|START_ACTION|>", "<|END_ACTION|>"}},
    {"nemotron", {"<TOOLCALL>", "</TOOLCALL>"}},
    {"apriel", {"<tool_calls>", "</tool_calls>"}},
    {"gpt-oss", {" to=", "}"}},
};

Json sample_calls(std::string_view format) {
  Json calls =
      Json::parse(R"([["get_all", {"text": "a \"b\" \\ {é}\n  <i>12</i>", "count": 3, "flag": true, "mode": "7",
                                            "list": ["x", "y, z"], "inner": {"z": -1.5, "k": "v"}}],
                               ["get", {}], ["get_all", {"text": "42"}]])");
  if (format == "llama" || format == "gpt-oss") calls.erase(calls.begin() + 1, calls.end());
  return calls;
}

void check_calls(const std::string& source, const Strings& controls) {
  const Model model(source, controls);
  const Json calls = sample_calls(model.protocol.tool_format());
  Question history = with_tools();
  add_calls(history.messages, calls);
  std::string text = model.prompt(history);
  const auto& [first, last] = kEnds.at(model.protocol.tool_format());
  text.erase(text.rfind("result 0")).erase(0, text.rfind("Go."));
  text.erase(0, text.find(first));
  text.erase(text.rfind(last) + last.size());
  SCOPED_TRACE(text);

  for (const ToolChoice choice : {ToolChoice::required, ToolChoice::automatic}) {
    Question question = with_tools(choice);
    question.thinks = false;
    EXPECT_TRUE(model.allows(question, text));
    const Reply reply = choice == ToolChoice::required ? read_at_every_split(source, controls, question, text)
                                                       : model.read(question, text);
    EXPECT_EQ(reply.parsed_calls(), nlohmann::json(calls));
    EXPECT_EQ(reply.content, "");
  }
  Question question = with_tools();
  question.thinks = false;
  const std::string prose = "Write " + first + " and then " + last + " around it.";
  if (controls.empty()) {
    EXPECT_EQ(model.read(question, prose), Reply{.content = prose});
  }
}

// What comes before a late system message stays as it would be without it.
void check_history(const Model& model, Question question) {
  question.messages = Json::array({say("system", "One."), say("system", "Two."), say("user", "Go.")});
  add_calls(question.messages, sample_calls(""), "Looking.", "Hm.");
  const std::string before = model.prompt(question);
  question.messages.push_back(say("system", "Three."));
  const std::string after = model.prompt(question);
  EXPECT_THAT(after, testing::StartsWith(before.substr(0, before.find("result 2"))));

  for (const char* role : {"user", "user", "assistant", "assistant", "system", "user"}) {
    question.messages.push_back(say(role, fmt::format("Message {}.", question.messages.size())));
  }
  const std::string whole = model.prompt(question);
  for (const Json& message : question.messages) {
    if (message.contains("tool_calls")) continue;
    EXPECT_THAT(whole, testing::HasSubstr(message["content"].get<std::string>()));
  }
}

bool takes(const Model& model, const Question& question) {
  try {
    return !model.prompt(question).empty();
  } catch (const Error&) {
    return false;
  }
}

TEST(RealTemplates, GiveBackTheirCallsAndTakeAnyHistory) {
  const std::optional<std::string> folder = environment("TEMPLATES");
  if (!folder) GTEST_SKIP() << "TEMPLATES names no folder of .jinja files";
  size_t count = 0;
  for (const auto& entry : std::set<std::filesystem::path>(std::filesystem::directory_iterator(*folder), {})) {
    if (entry.extension() != ".jinja") continue;
    SCOPED_TRACE(entry.filename().string());
    const std::string source = read_text(entry);
    const Model model(source);
    if (!takes(model, with_tools())) {
      std::cout << "refuses a plain question: " << entry.stem().string() << "\n";
      continue;
    }
    std::cout << model.protocol.tool_format() << (model.protocol.can_think() ? ", thinks: " : ": ")
              << entry.stem().string() << "\n";
    EXPECT_NO_THROW(check_calls(source, {}));
    EXPECT_NO_THROW(check_calls(source, kMarkers));
    EXPECT_NO_THROW(check_history(model, with_tools()));
    if (takes(model, {.messages = with_tools().messages})) {  // a tool_use variant needs tools
      EXPECT_NO_THROW(check_history(model, {}));
    }
    ++count;
  }
  EXPECT_GT(count, 0U);
}

}  // namespace
}  // namespace lamina::replies
