#include <random>

#include "text/replies/examples.h"

namespace lamina::replies {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

TEST(Calls, AreReadAndAllowedInEveryFamily) {
  for (const Example& example : examples()) {
    SCOPED_TRACE(example.text);
    nlohmann::json calls = nlohmann::json::parse(fmt::format(R"([["get_all", {}], ["get", {{}}]])", kArguments));
    if (!example.is_parallel) calls.erase(1);
    for (const Strings& controls : {Strings(), kMarkers}) {
      const Model model(source_of(example), controls);
      EXPECT_EQ(model.protocol.tool_format(), example.format);
      const Reply reply = read_at_every_split(source_of(example), controls, with_tools(), example.text);
      EXPECT_EQ(reply.parsed_calls(), calls);
      EXPECT_EQ(reply.content, "");
      EXPECT_TRUE(model.allows(with_tools(), example.text));
      EXPECT_TRUE(model.allows(with_tools(ToolChoice::required), example.text));
      EXPECT_FALSE(model.allows(with_tools(ToolChoice::required), "No."));
      EXPECT_FALSE(model.allows(with_tools(ToolChoice::none), example.text));
      EXPECT_THAT(model.read(with_tools(ToolChoice::none), example.text).calls, testing::IsEmpty());

      std::string wrong = example.text;
      wrong[wrong.find('2')] = '0';  // below the minimum
      EXPECT_FALSE(model.allows(with_tools(), wrong));
      Question question = with_tools(ToolChoice::required);
      question.parallel_calls = false;
      EXPECT_EQ(model.allows(question, example.text), !example.is_parallel);
      question.required_tool = "get";
      EXPECT_FALSE(model.allows(question, example.text));
    }
  }
}

// Random walks through the grammar, which favour punctuation so that they end.
TEST(Calls, ThatTheGrammarAllowsObeyTheirSchema) {
  std::mt19937 random(1);
  for (const Example& example : examples()) {
    const Model model(source_of(example), kMarkers, {"</parameter>", "</", "<parameter=", "\n<"});
    Question question = with_tools(ToolChoice::required);
    question.thinks = false;
    const Turn turn = model.protocol.ask(question);
    size_t complete = 0;
    for (int walk = 0; walk < 20; ++walk) {
      grammar::Matcher matcher(turn.grammar);
      Tokens tokens;
      while (tokens.size() < 1500 && !matcher.is_complete()) {
        const auto mask = matcher.mask();
        Tokens allowed;
        for (Token token = 0; token < std::ssize(*model.vocabulary); ++token) {
          if (mask->contains(token))
            allowed.insert(allowed.end(), token > 255 || token == '"' || token == '_' ? 20 : 1, token);
        }
        ASSERT_FALSE(allowed.empty());
        tokens.push_back(allowed[random() % allowed.size()]);
        ASSERT_TRUE(matcher.accept(tokens.back()));
      }
      if (!matcher.is_complete()) continue;
      ++complete;
      SCOPED_TRACE(model.tokenizer.decode(tokens, true));
      const Reply reply = model.read(turn, tokens);
      EXPECT_EQ(reply.content, "");
      ASSERT_FALSE(reply.calls.empty());
      for (const nlohmann::json& call : reply.parsed_calls()) {
        EXPECT_TRUE(call[0] == "get" ? call[1].empty() : call[1].at("text").is_string());
        EXPECT_GE(call[1].value("count", 1.0), 1);
        EXPECT_THAT(call[1].value("mode", "a"), testing::AnyOf("a", "7"));
        EXPECT_TRUE(call[1].value("flag", nlohmann::json(true)).is_boolean());
      }
    }
    EXPECT_GT(complete, 0U) << example.format;
  }
}

TEST(Calls, AreNotMadeOfProse) {
  const Model model(kHermes);
  for (const std::string text :
       {"Use <tool_call> and </tool_call>.\n", "`<tool_call>`", "So <tool_call>\n", "a <think>b</think>", " <thin"}) {
    EXPECT_EQ(read_at_every_split(kHermes, {}, with_tools(), text), Reply{.content = text});
    EXPECT_TRUE(model.allows(with_tools(), text)) << text;
  }
  for (const std::string text :
       {R"(<tool_call>{"name": "other", "arguments": {}}</tool_call>)",
        R"(<tool_call>{"name": "get", "arguments": 5}</tool_call>)", R"(<tool_call>{"name": "ge)"}) {
    EXPECT_EQ(model.read(with_tools(), text), Reply{.content = text});
    EXPECT_EQ(Model(kHermes, kMarkers).read(with_tools(), text), Reply{.content = text});
    EXPECT_FALSE(model.allows(with_tools(), text));
  }
  const Model llama(source_of(example_of("llama")));
  for (const std::string text : {R"({"name": "Ann", "parameters": 1})", R"(Say {"name": "get", "parameters": {}})"}) {
    EXPECT_EQ(llama.read(with_tools(), text), Reply{.content = text});
    EXPECT_TRUE(llama.allows(with_tools(), text));
  }
}

TEST(Calls, NeedTheControlTokenAndNotItsSpelling) {
  const Model model(kHermes, kMarkers);
  const std::string text = "<think>a</think>" + kGetCall;
  EXPECT_EQ(model.read(model.protocol.ask(with_tools()), Tokens(text.begin(), text.end())), Reply{.content = text});
}

TEST(Calls, StreamTheirArguments) {
  for (const Example& example : examples()) {
    const Model model(source_of(example));
    const auto reader = model.protocol.ask(with_tools()).new_reader();
    Reply reply;
    for (const Token token : model.tokenizer.encode(example.text.substr(0, example.text.find("é") + 2))) {
      reply.add(reader->push(token));
    }
    ASSERT_EQ(reply.calls.size(), 1U) << example.format;
    EXPECT_THAT(reply.calls[0].second, EndsWith("\"1 \\\"é"));
  }
}

TEST(Calls, TakeTheTypesOfTaggedValuesFromTheSchema) {
  const Model model(source_of(example_of("qwen-xml")));
  const auto value = [&](const std::string& schema, const std::string& text) {
    Question question = kHello;
    question.tools.push_back(
        tool("f", (R"({"$defs": {"s": {"type": "string"}}, "properties": {"p": )" + schema + "}}").c_str()));
    const std::string call = "<tool_call><function=f><parameter=p>\n" + text + "\n</parameter></function></tool_call>";
    EXPECT_TRUE(model.allows(question, call)) << call;
    return model.read(question, call).parsed_calls()[0][1]["p"].dump();
  };
  EXPECT_EQ(value(R"({"$ref": "#/$defs/s"})", "5"), R"("5")");
  EXPECT_EQ(value(R"({"type": "boolean"})", "True"), "true");
  EXPECT_EQ(value(R"({"anyOf": [{"type": "string"}, {"type": "null"}]})", "null"), "null");
  EXPECT_EQ(value(R"({"type": ["string", "null"]})", "[1]"), R"("[1]")");
  EXPECT_EQ(value(R"({"enum": ["1", "2"]})", "1"), R"("1")");
  EXPECT_EQ(value("{}", "[1]"), "[1]");
  EXPECT_EQ(value(R"({"type": "array"})", R"(["\"</parameter>"])"), R"(["\"</parameter>"])");
  EXPECT_EQ(value("{}", "\n a "), R"("\n a ")");
}

TEST(Calls, LoosenWhatCannotBeEnforcedUnlessStrict) {
  const Model model(kHermes);
  Question question = kHello;
  question.tools.push_back(tool(
      "f", R"({"required": ["n"], "properties": {"n": {"enum": [1]}, "p": {"type": "array", "uniqueItems": true}}})"));
  const auto allows = [&](const std::string& arguments) {
    return model.allows(question, R"(<tool_call>{"name": "f", "arguments": )" + arguments + "}</tool_call>");
  };
  EXPECT_TRUE(allows(R"({"n": 1, "p": [1, 1]})"));
  EXPECT_FALSE(allows(R"({"n": 2})"));
  EXPECT_FALSE(allows(R"({"n": 1, "p": 1})"));
  question.tools[0]["function"]["strict"] = true;
  EXPECT_THAT([&] { allows("{}"); },
              ThrowsMessage<Error>(StartsWith("tools[0].parameters: #/properties/p/uniqueItems")));
  question.tools[0] = tool("f", R"({"$ref": "elsewhere.json"})");
  EXPECT_TRUE(allows(R"({"any": 1})"));
}

TEST(Calls, AreRefusedIfStrictAndTheFamilyCannotWriteThem) {
  const auto expect_refusal = [](std::string_view format, const char* parameters, const char* words) {
    const Model model(source_of(example_of(format)));
    Question question = kHello;
    question.tools.push_back(tool("f", parameters));
    EXPECT_NO_THROW(model.prompt(question));
    question.tools[0]["function"]["strict"] = true;
    EXPECT_THAT([&] { model.prompt(question); }, ThrowsMessage<Error>(HasSubstr(words)));
  };
  expect_refusal("gemma", R"({"properties": {"dc:title": {}}})", R"(cannot name "dc:title")");
  expect_refusal("gemma", R"({"properties": {"p": {"const": {" a": 1}}}})", R"(cannot name " a")");
  expect_refusal("glm", R"({"$ref": "#/$defs/a", "required": ["p"], "$defs": {"a": {"properties": {"p": {}}}}})",
                 "#/required: this model's calls");
  expect_refusal("glm", R"({"properties": {"p": {"type": "string", "const": 1}}, "required": ["p"]})", "no arguments");
}

TEST(Calls, HaveUnlistedTagsOnlyWhereTheSchemaIsOpen) {
  const Model model(source_of(example_of("glm")));
  for (const std::string keyword : {"additionalProperties", "unevaluatedProperties"}) {
    for (const bool is_open : {false, true}) {
      Question question = kHello;
      question.tools.push_back(tool("f", Json{{keyword, is_open}}.dump().c_str()));
      EXPECT_EQ(model.allows(question, "<tool_call>f<arg_key>k</arg_key><arg_value>1</arg_value></tool_call>"),
                is_open);
    }
  }
}

// The work would be quadratic if each parameter or tool went through what they share again.
TEST(Calls, MayShareLargeParts) {
  const Example example = example_of("qwen-xml");
  const Model model(source_of(example));
  Question question = with_tools();
  Json& parameters = question.tools[0]["function"]["parameters"];
  parameters["$defs"] = {{"many", {{"anyOf", Json(100, {{"$ref", "#/$defs/large"}})}}},
                         {"large", {{"enum", Json(100'000, "a")}}}};
  for (int key = 0; key < 1000; ++key) parameters["properties"][std::to_string(key)] = {{"$ref", "#/$defs/many"}};
  EXPECT_TRUE(model.allows(question, example.text));

  question = with_tools();
  for (int number = 0; number < 2000; ++number) {
    question.tools.push_back(
        tool(fmt::format("f{}", number).c_str(), R"({"properties": {"p": {"type": "string", "maxLength": 1000}}})"));
    question.tools.back()["function"]["strict"] = true;
  }
  EXPECT_TRUE(model.allows(question, example.text));
}

TEST(Calls, AreGenericIfTheTemplateUsesTheTagsOtherwise) {
  EXPECT_EQ(Model(with_calls("<tool_call>{{ c.name }}({{ c.arguments|tojson }})</tool_call>")).protocol.tool_format(),
            "generic");
}

// Strict, so that passing a limit would be an error.
TEST(Calls, MayChooseFromAHundredLargeTools) {
  Question question = kHello;
  question.tool_choice = ToolChoice::required;
  for (int number = 0; number < 100; ++number) {
    Json entry = tool(fmt::format("tool_{}", number).c_str(), R"({"type": "object", "required": ["p0"]})");
    for (int key = 0; key < 10; ++key) {
      const Json kinds = {{{"type", "string"}},
                          {{"type", "integer"}, {"maximum", number}},
                          {{"enum", Strings{"a", std::to_string(number)}}},
                          {{"type", "array"}, {"items", {{"type", "string"}}}}};
      Json& schema = entry["function"]["parameters"]["properties"][fmt::format("p{}", key)] = kinds[key % 4];
      schema["description"] = std::string(150, 'a');
    }
    entry["function"]["strict"] = true;
    question.tools.push_back(entry);
  }
  question.tools[99] = with_tools().tools[1];
  question.tools[98] = with_tools().tools[0];
  for (const char* format : {"hermes", "qwen-xml", "gemma"}) {
    const Example example = example_of(format);
    EXPECT_TRUE(Model(source_of(example), kMarkers).allows(question, example.text)) << format;
  }
}

TEST(Calls, ShareTheirGrammarWhileItIsRecent) {
  const Model model(kHermes);
  const auto grammar = model.protocol.ask(with_tools()).grammar;
  Question question = with_tools();
  question.messages = kHello.messages;
  EXPECT_EQ(model.protocol.ask(question).grammar, grammar);
  for (int number = 0; number < 20; ++number) {
    question.tools[0]["function"]["name"] = fmt::format("f{}", number);
    EXPECT_NE(model.protocol.ask(question).grammar, grammar);
  }
  EXPECT_EQ(grammar.use_count(), 1);
  EXPECT_EQ(model.protocol.ask(kHello).grammar, nullptr);
}

}  // namespace
}  // namespace lamina::replies
