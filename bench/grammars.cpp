// Times the compiling of schemas and the masks of JSON texts. Its argument is a Tekken vocabulary, which the Python
// package mistral-common ships as data/tekken_240911.json.
#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

#include "base/file.h"
#include "text/grammar/json_schema.h"

namespace lamina::grammar {
namespace {

using Json = nlohmann::ordered_json;
using SharedVocabulary = std::shared_ptr<const Vocabulary>;

constexpr size_t kTools = 100;
constexpr size_t kParameters = 12;

template <typename Work>
double microseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

std::vector<Vocabulary::Entry> read_tekken(const char* path) {
  const Json file = Json::parse(read_text(path));
  const size_t size = file.at("config").at("default_vocab_size");
  std::vector<Vocabulary::Entry> entries(file["config"].at("default_num_special_tokens"),
                                         {"", Vocabulary::Role::kControl});
  entries.at(2).role = Vocabulary::Role::kEnd;
  for (size_t rank = 0; entries.size() < size; ++rank) {
    const std::string base64 = file.at("vocab").at(rank).at("token_bytes");
    std::string bytes(base64.size(), '\0');
    const int padded = EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes.data()),
                                       reinterpret_cast<const uint8_t*>(base64.data()), base64.size());
    bytes.resize(padded - std::count(base64.begin(), base64.end(), '='));
    entries.push_back({bytes});
  }
  return entries;
}

// A tool's schema, and arguments that satisfy it.
struct Tool {
  Json schema;
  Json arguments;
};

Tool make_tool(std::mt19937& random) {
  static const Json kKinds = Json::parse(R"([
    [{"type": "string"}, "Find the cheapest \"direct\" flight from Zürich to 東京, and hold a seat until Friday."],
    [{"type": "string", "minLength": 1, "maxLength": 200}, "The meeting has moved to the second floor."],
    [{"type": "string", "enum": ["ascending", "descending", "relevance", "newest"]}, "relevance"],
    [{"type": "string", "format": "date-time"}, "2025-03-14T09:26:53Z"],
    [{"type": "string", "format": "email"}, "ada.lovelace@example.org"],
    [{"type": "string", "pattern": "^[A-Z]{3}-[0-9]{4,8}$"}, "INV-20931"],
    [{"type": "integer", "minimum": 1, "maximum": 500}, 125],
    [{"type": "number", "minimum": -90, "maximum": 90}, 47.3769],
    [{"type": "boolean"}, true],
    [{"anyOf": [{"type": "number"}, {"type": "null"}]}, 1250.75],
    [{"type": "array", "items": {"type": "string"}, "maxItems": 10}, ["src/main.cpp", "docs/index.md"]],
    [{"type": "object", "properties": {"city": {"type": "string"}, "zip": {"type": "integer"}}, "required": ["city"]},
     {"city": "San Francisco", "zip": 94103}]])");
  constexpr std::array kWords = {"query", "user", "start", "file", "page", "sort", "filter", "target", "limit", "note"};
  Tool tool{{{"type", "object"}}, {}};
  for (size_t i = 0; i < kParameters; ++i) {
    const std::string name =
        fmt::format("{}_{}_{}", kWords[random() % kWords.size()], kWords[random() % kWords.size()], i);
    const Json& kind = kKinds[random() % kKinds.size()];
    tool.schema["properties"][name] = kind[0];
    tool.schema["properties"][name]["description"] =
        "What this parameter means, in a sentence as long as a tool's author writes.";
    if (i % 3 == 0) tool.schema["required"].push_back(name);
    tool.arguments[name] = kind[1];
  }
  return tool;
}

std::shared_ptr<const Grammar> compile_calls(const std::vector<Tool>& tools, const SharedVocabulary& vocabulary) {
  Builder b(vocabulary);
  std::vector<Expression> calls(tools.size());
  for (size_t i = 0; i < tools.size(); ++i) {
    calls[i] = b.sequence({b.literal(fmt::format("tool_{}", i)), add_json_schema_text(b, tools[i].schema.dump())});
  }
  return b.build(b.choice(calls));
}

// Reads the text in the longest tokens that fit, and times the mask before each with the step over it.
void follow(const std::shared_ptr<const Grammar>& grammar, std::string_view text, std::vector<double>& times) {
  Matcher matcher(grammar);
  while (!text.empty()) {
    size_t length = std::min<size_t>(text.size(), 32);
    while (!grammar->vocabulary().find(text.substr(0, length))) --length;
    const Token token = *grammar->vocabulary().find(text.substr(0, length));
    times.push_back(microseconds([&] {
      if (!matcher.mask()->contains(token) || !matcher.accept(token)) fail("the grammar refuses {}", quote(text));
    }));
    text.remove_prefix(length);
  }
}

void report(std::string_view name, std::vector<double> times) {
  std::sort(times.begin(), times.end());
  fmt::print("{:<26} {} masks, in microseconds: mean {:.1f}, median {:.1f}, 99th percentile {:.0f}, longest {:.0f}\n",
             name, times.size(), std::accumulate(times.begin(), times.end(), 0.0) / times.size(),
             times[times.size() / 2], times[times.size() * 99 / 100], times.back());
}

void run(const char* path) {
  std::vector<Vocabulary::Entry> entries = read_tekken(path);
  SharedVocabulary vocabulary;
  const double indexing = microseconds([&] { vocabulary = std::make_shared<const Vocabulary>(std::move(entries)); });
  fmt::print("{} tokens indexed in {:.0f} ms\n", vocabulary->size(), indexing / 1000);

  std::mt19937 random(1);
  std::vector<Tool> tools(kTools);
  size_t bytes = 0;
  for (Tool& tool : tools) bytes += (tool = make_tool(random)).schema.dump().size();
  const double compiling = microseconds([&] { compile_calls(tools, vocabulary); });
  fmt::print("{} tools ({} KB) compiled in {:.0f} ms\n", tools.size(), bytes / 1000, compiling / 1000);

  std::array<std::vector<double>, 3> times;
  for (const Tool& tool : tools) {
    const auto grammar = compile_json_schema(tool.schema, vocabulary);
    follow(grammar, tool.arguments.dump(2), times[0]);
    follow(grammar, tool.arguments.dump(2), times[1]);
    follow(compile_json_schema(Json::object(), vocabulary), tool.arguments.dump(2), times[2]);
  }
  report("a schema, first use", times[0]);
  report("a schema, second use", times[1]);
  report("any JSON, first use", times[2]);
}

}  // namespace
}  // namespace lamina::grammar

int main(int count, char** arguments) {
  try {
    if (count != 2) lamina::fail("usage: grammars TEKKEN.json");
    lamina::grammar::run(arguments[1]);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
