#include <gmock/gmock.h>

#include <array>
#include <random>
#include <thread>

#include "base/error.h"
#include "support/text.h"
#include "text/jinja/template.h"

namespace lamina::jinja {
namespace {

using testing::HasSubstr;

constexpr Limits kSmall = {.steps = 200'000, .output = 1 << 16, .memory = 1 << 22};

// The output, or the error.
std::string outcome(const std::string& source, const Limits& limits = kSmall) {
  try {
    return std::string(Template(source, limits).render({}).view());
  } catch (const Error& error) {
    return error.what();
  }
}

// Sets `ns.x` to `next`, over and over.
std::string iterated(const std::string& first, const std::string& next, int count) {
  return "{% set ns = namespace(x=" + first + ") %}{% for i in range(" + std::to_string(count) +
         ") %}{% set ns.x = " + next + " %}{% endfor %}";
}

TEST(Errors, NameTheLineAndTheCause) {
  EXPECT_EQ(outcome("a\r\n{{ 1 + }}"), R"(line 2: expected an expression, found "}}")");
  EXPECT_EQ(outcome("{% if 1 %}\n\n{% endfor %}"), R"(line 3: expected "endif" for line 1, found "endfor")");
  EXPECT_EQ(outcome("\n{% endif %}"), R"(line 2: "endif" belongs to no open block)");
  EXPECT_EQ(outcome("\n{{ 'a }}"), "line 2: the string lacks its closing quote");
  EXPECT_EQ(outcome("{% include 'a' %}"), R"(line 1: there is no tag "include")");
  EXPECT_EQ(outcome("{% break %}"), R"(line 1: "break" stands outside a loop)");
  EXPECT_EQ(outcome("{% macro m() %}\n{{ x.y }}\n{% endmacro %}{{ m() }}"), R"(line 2: "x" is undefined)");
  EXPECT_EQ(outcome("\n\n{{ 'a' + 1 }}"), "line 3: '+' does not work on str and int");
  EXPECT_EQ(outcome("{{ 'a'|trim(side=1) }}"), R"(line 1: trim got an unexpected argument "side")");
  EXPECT_EQ(outcome("{{ raise_exception('no\\nway') }}"), "line 1: the input is refused: no way");
  EXPECT_THAT(outcome("{{ [].append(1) }}"), HasSubstr("append would change a list"));
  EXPECT_THAT(outcome("{{ 1 // 0 }}"), HasSubstr("division by zero"));
}

TEST(Errors, VariablesMustBeAJsonObject) {
  EXPECT_THROW(render("", "[]"), Error);
  EXPECT_THROW(render("", "{\"a\": "), Error);
  EXPECT_THROW(render("", repeated("[", 100'000)), Error);
}

TEST(Limits, Source) { EXPECT_THAT(outcome("12345", {.source = 4}), HasSubstr("limit of 4 bytes")); }

TEST(Limits, Nesting) {
  for (const char* piece : {"(", "[", "not ", "-", "1 + ", "a|", "a.", "f(", "1 if 1 else "}) {
    EXPECT_THAT(outcome("{{ " + repeated(piece, 20'000) + "1 }}"), HasSubstr("nesting passes")) << piece;
  }
  EXPECT_THAT(outcome(repeated("{% if 1 %}", 20'000)), HasSubstr("nesting passes"));
  EXPECT_THAT(outcome("{% set " + repeated("(", 20'000) + " %}"), HasSubstr("nesting passes"));
  for (const char* next : {"[ns.x]", "{'a': ns.x}", "[ns.x].count"}) {
    EXPECT_THAT(outcome(iterated("1", next, 1000)), HasSubstr("nesting passes")) << next;
  }
  EXPECT_EQ(outcome("{{ " + repeated("(", 100) + "1" + repeated(")", 100) + " }}"), "1");
}

TEST(Limits, Recursion) {
  EXPECT_THAT(outcome("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"), HasSubstr("recursion passes"));
  EXPECT_THAT(outcome("{{ 'a'|map(*['map'] * 2000) }}", {}), HasSubstr("recursion passes"));
}

TEST(Limits, Steps) {
  EXPECT_THAT(outcome("{% set r = range(999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}"),
              HasSubstr("steps"));
  EXPECT_THAT(outcome(iterated("1", "[ns.x, ns.x]", 100) + "{{ ns.x == ns.x }}"), HasSubstr("steps"));
}

TEST(Limits, StepsCountWhatOneCallRepeats) {
  for (const char* call : {"([[]] * 999)|map(attribute='0.' * 999 ~ '0', default=[])",
                           "(['a'] * 999)|map('format', **dict(range(1998)|map('string')|batch(2)))"}) {
    EXPECT_THAT(outcome(std::string("{% set x = ") + call + " %}"), HasSubstr("steps")) << call;
  }
  EXPECT_THAT(outcome(iterated("'\x80' * 60000", "ns.x.rstrip()", 999)), HasSubstr("steps"));
}

TEST(Limits, Sizes) {
  EXPECT_THAT(outcome(iterated("'a'", "ns.x + ns.x", 100)), HasSubstr("the text passes"));
  for (const char* huge : {"'ab' * 2 ** 62", "'%999999999s' % 1", "'%0999999999d' % 1", "[1]|tojson(indent=2 ** 40)",
                           "[1, 2] * 2 ** 40", "[1]|batch(2 ** 60, 0)", "range(10 ** 9)", "2 ** 64"}) {
    EXPECT_THAT(outcome(std::string("{{ ") + huge + " }}"), HasSubstr("passes the limit")) << huge;
  }
}

TEST(Limits, AppendingInALoopIsLinear) {
  // Copying the string at each turn would take 20 GB.
  EXPECT_EQ(outcome(iterated("''", "ns.x + 'a' * 99 ~ 1", 20'000) + "{{ ns.x|length }}", {.memory = 32 << 20}),
            "2000000");
}

TEST(Lifetimes, ValuesMayOutliveTheirBlocks) {
  EXPECT_EQ(outcome(iterated("1", "namespace(next=ns.x, root=ns)", 100'000), {}), "");
  EXPECT_EQ(outcome("{% set ns = namespace() %}{% for i in 'ab' if i %}{% set ns.loop = loop %}{% break %}{% endfor %}"
                    "{{ ns.loop.index }}{{ ns.loop.last is boolean }}"),
            "1True");
  EXPECT_THAT(outcome("{% set ns = namespace() %}{% with %}{% macro m() %}{% endmacro %}{% set ns.m = m %}"
                      "{% endwith %}{{ ns.m() }}"),
              HasSubstr("after the end of the block"));
}

TEST(Template, ServesManyThreads) {
  const Template shared(iterated("start", "ns.x + 'b'", 2000) + "{{ ns.x }}");
  Dict variables;
  variables.set("start", Text("a", 0));
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { EXPECT_EQ(shared.render(variables).view(), "a" + repeated("b", 2000)); });
  }
}

TEST(Template, TellsTheTime) {
  EXPECT_THAT(outcome("{{ strftime_now('%d %b %Y') }}"), testing::MatchesRegex("[0-3][0-9] [A-Z][a-z]{2} 2[0-9]{3}"));
}

TEST(Template, DamagedSourcesRenderOrNameALine) {
  const std::string sound =
      "{% macro m(a, b=[1.5, 'é\\n']) %}{{ a[::-1] ~ b|tojson(indent=1) }}{% endmacro %}{# note #}"
      "{%- for k, v in {'x': 2 ** 3}.items() if v is even -%}{{ m('%s' % k) }}{% endfor %}{% raw %}{{{% endraw %}";
  ASSERT_EQ(outcome(sound), "x[\n 1.5,\n \"é\\n\"\n]{{");
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string source = sound;
    source.replace(random() % sound.size(), random() % 4, sound, random() % sound.size(), random() % 6);
    try {
      Template(source, kSmall).render({});
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::StartsWith("line 1: ")) << source;
    }
  }
}

}  // namespace
}  // namespace lamina::jinja
