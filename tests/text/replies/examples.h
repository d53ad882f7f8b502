#pragma once

#include "text/replies/support.h"

namespace lamina::replies {

inline const std::string kPlain = "{% for m in messages %}[{{ m.role }}]{{ m.content }}[/]{% endfor %}[assistant]";

// A template that writes each call `c` in a given way. A family's signs may stand in a comment.
inline std::string with_calls(const std::string& call, const std::string& signs = "", const std::string& ending = "") {
  return "{#" + signs +
         "#}{{ tools|tojson if tools }}{% for m in messages %}[{{ m.role }}]"
         "{% if m.reasoning_content %}<think>\n{{ m.reasoning_content|trim }}\n</think>\n\n{% endif %}{{ m.content }}"
         "{% for call in m.tool_calls %}{% set c = call.function %}{{ '\n' if m.content or not loop.first }}" +
         call + "{% endfor %}[/]{% endfor %}[assistant]" + ending;
}

inline const std::string kJsonCall = "<tool_call>\n{{ c|tojson }}\n</tool_call>";
inline const std::string kHermes = with_calls(kJsonCall);
inline const std::string kThinksAtOnce = with_calls(kJsonCall, "", "<think>{{ '\n' }}");
inline const std::string kGetCall = "<tool_call>\n{\"name\": \"get\", \"arguments\": {}}\n</tool_call>";
inline const Question kHello{.messages = Json::array({say("user", "Hello.")})};

struct Example {
  std::string format;
  std::string signs;
  std::string text;  // calls get_all with kArguments, and then, if the family can, get
  bool is_parallel = true;
};

inline const char* const kArguments = R"({"text": "1 \"é\"\n", "count": 2, "list": ["x"]})";

inline std::vector<Example> examples() {
  const std::string json = kArguments;
  const std::string text = "1 \"é\"\n";
  const std::string named = R"({"name": "get_all", "arguments": )" + json;
  return {
      {"hermes", "<tool_call></tool_call>", "<tool_call>\n" + named + "}\n</tool_call>\n" + kGetCall},
      {"generic", "", "<tool_call> " + named + "}</tool_call>" + kGetCall},
      {"qwen-xml", "<tool_call><parameter=",
       "<tool_call>\n<function=get_all>\n<parameter=list>\n[\"x\"]\n</parameter>\n<parameter=text>\n" + text +
           "\n</parameter>\n<parameter=count>\n2\n</parameter>\n</function>\n</tool_call>\n"
           "<tool_call>\n<function=get>\n</function>\n</tool_call>"},
      {"glm", "<tool_call><arg_key>",
       "<tool_call>get_all<arg_key>text</arg_key><arg_value>" + text +
           "</arg_value>\n<arg_key>count</arg_key>\n<arg_value>2</arg_value><arg_key>list</arg_key>"
           "<arg_value>[\"x\"]</arg_value></tool_call><tool_call>get\n</tool_call>"},
      {"llama", "<|start_header_id|>\"parameters\": ",
       R"(<|python_tag|>{"type": "function", "name": "get_all", "parameters": )" + json + "}", false},
      {"llama", "<|start_header_id|>\"parameters\": ", R"({"name":"get_all","parameters":)" + json + "}", false},
      {"mistral", "[TOOL_CALLS][ARGS]", "[TOOL_CALLS]get_all[CALL_ID]a1[ARGS]" + json + "[TOOL_CALLS]get[ARGS]{}"},
      {"mistral-list", "[TOOL_CALLS]",
       "[TOOL_CALLS] [" + named + R"(, "id": "a1"}, {"name": "get", "arguments": {}}])"},
      {"deepseek-v3", "<｜tool▁calls▁begin｜>```json",
       "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get_all\n```json\n" + json +
           "\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
       false},
      {"deepseek-v3.1", "<｜tool▁calls▁begin｜>",
       "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_all<｜tool▁sep｜>" + json +
           "<｜tool▁call▁end｜><｜tool▁call▁begin｜>get<｜tool▁sep｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"},
      {"deepseek-dsml", "｜DSML｜",
       "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"get_all\">\n<｜DSML｜parameter name=\"text\" string=\"true\">" +
           text +
           "</｜DSML｜parameter>\n<｜DSML｜parameter name=\"count\" string=\"false\">2</｜DSML｜parameter>\n"
           "<｜DSML｜parameter name=\"list\" string=\"false\">[\"x\"]</｜DSML｜parameter>\n</｜DSML｜invoke>\n"
           "<｜DSML｜invoke name=\"get\">\n\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>"},
      {"gemma", "<|tool_call>",
       "<|tool_call>call:get_all{count:2,list:[<|\"|>x<|\"|>],text:<|\"|>" + text +
           "<|\"|>}<tool_call|><|tool_call>call:get{}<tool_call|>"},
      {"functiongemma", "<start_function_call>",
       "<start_function_call>call:get_all{count:2,list:[<escape>x<escape>],text:<escape>" + text +
           "<escape>}<end_function_call>",
       false},
      {"kimi", "<|tool_calls_section_begin|>",
       "<|tool_calls_section_begin|><|tool_call_begin|>functions.get_all:0<|tool_call_argument_begin|>" + json +
           "<|tool_call_end|><|tool_call_begin|>functions.get:1<|tool_call_argument_begin|>{}<|tool_call_end|>"
           "<|tool_calls_section_end|>"},
      {"minimax", "<minimax:tool_call>",
       "<minimax:tool_call>\n<invoke name=\"get_all\">\n<parameter name=\"text\">" + text +
           "</parameter>\n<parameter name=\"count\">2</parameter>\n<parameter name=\"list\">[\"x\"]</parameter>\n"
           "</invoke>\n<invoke name=\"get\">\n</invoke>\n</minimax:tool_call>"},
      {"seed", "<seed:tool_call>",
       "<seed:tool_call>\n<function=get_all>\n<parameter=text>" + text +
           "</parameter>\n<parameter=count>2</parameter>\n<parameter=list>[\"x\"]</parameter>\n</function>\n"
           "</seed:tool_call>\n<seed:tool_call>\n<function=get>\n</function>\n</seed:tool_call>"},
      {"apriel", "<tool_calls>[", "<tool_calls>[" + named + R"(}, {"name": "get", "arguments": {}}]</tool_calls>)"},
      {"nemotron", "<TOOLCALL>", "<TOOLCALL>[" + named + R"(}, {"name": "get", "arguments": {}}]</TOOLCALL>)"},
      {"command", "<|START_ACTION|>",
       R"(<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "get_all", "parameters": )" + json +
           R"(}, {"tool_call_id": "1", "tool_name": "get", "parameters": {}}]<|END_ACTION|>)"},
      {"functionary",
       "<|start_header_id|><function=", "<function=get_all>" + json + "</function><function=get>{}</function>"},
      {"gpt-oss", "<|channel|>analysis to=",
       "<|channel|>commentary to=functions.get_all <|constrain|>json<|message|>" + json, false},
  };
}

inline Example example_of(std::string_view format) {
  const std::vector<Example> all = examples();
  return *std::ranges::find(all, format, &Example::format);
}

// It writes the example for each call, which is enough to be recognized.
inline std::string source_of(const Example& example, const std::string& ending = "") {
  const std::string call =
      "{{ " + Json(example.text).dump() + "|replace('get_all', c.name) }}{{ call.id }}={{ c|tojson }}";
  return example.format == "generic" ? kPlain : with_calls(call, example.signs, ending);
}

}  // namespace lamina::replies
