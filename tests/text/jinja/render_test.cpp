// The expected texts were recorded from Jinja2 3.1, set up as transformers does.
#include <gtest/gtest.h>

#include "text/jinja/template.h"

namespace lamina::jinja {
namespace {

constexpr std::string_view kVariables = R"({
  "user": {"name": "Zoë", "age": 7, "tags": ["a", "B"], "items": "field", "none": null},
  "people": [{"n": "b", "k": 2}, {"n": "A", "k": 1}, {"n": "c", "k": 2}, {"n": "d"}],
  "word": "añ東🙂z"
})";

void check(const char* source, const char* expected) { EXPECT_EQ(render(source, kVariables), expected) << source; }

TEST(LikeJinja2, WhiteSpace) {
  check("a\n  {% if true %}\n  b\n  {% endif %}\nc\n", "a\n  b\nc");
  check("a\r\nb\rc\r\n\r\n", "a\nb\nc\n");
  check("a  {% if true %} b{% endif %} \nc", "a   b \nc");
  check("a \n {{- 1 -}} \n b {{ 2 }}\n  {{ 3 }}", "a1b 2\n  3");
  check("  {%+ if true +%}\nb{% endif -%}\u3000 c", "  \nbc");
  check("a\n  {# note #}\nb {#- note -#} c{#+ x +#}\nd{##}", "a\nbc\nd");
  check("{% raw %}\n{{ a }} {% b %}\n  {% endraw %}\nc {%- raw -%} d {%- endraw %}", "\n{{ a }} {% b %}\ncd");
  check("{{ {'a': {'b': 1}} }} { %} }} {{ '}}' }}", "{'a': {'b': 1}} { %} }} }}");
  check("{{ 'a\r\nb' }}", "a\nb");
}

TEST(LikeJinja2, Literals) {
  check(R"({{ ['a\n\t\\', "it's", 'both \' "', '\x00\x7f\xa0\u00e9\u200b\U0001F642\101', '\d', 'a' "b"] }})",
        R"(['a\n\t\\', "it's", 'both \' "', '\x00\x7f\xa0é\u200b🙂A', '\\d', 'ab'])");
  check("{{ [none, True, false, 1_000, 0x1f, 0b11, (), (1,), (1, 2), {1: 2, 'a': [], 1.0: 3}, nothing] }}{{ 1, 2 }}",
        "[None, True, False, 1000, 31, 3, (), (1,), (1, 2), {1: 3, 'a': []}, Undefined](1, 2)");
  check("{{ [1.0, 0.1, 1e15, 1e16, 1.5e-4, 1e-5, -0.0, 1 / 3, 123456789.125] }}",
        "[1.0, 0.1, 1000000000000000.0, 1e+16, 0.00015, 1e-05, -0.0, 0.3333333333333333, 123456789.125]");
}

TEST(LikeJinja2, Operators) {
  check(
      "{{ [7 // 2, -7 // 2, 7 % -3, -7.5 // 2, -7.5 % 2, 6 / 3, 2 ** 10, 2 ** -1, 2 ** 3 ** 2, 1 + 2 * 3, true + true, "
      "+1] }}",
      "[3, -4, -2, -4.0, 0.5, 2.0, 1024, 0.5, 64, 7, 2, 1]");
  check("{{ 1 ~ 2 * 3 ~ none ~ nothing }} {{ 'ab' * 2 + 'c' * -1 }} {{ [1] * 2 + [2] }} {{ -3|abs }}",
        "16None abab [1, 1, 2] 3");
  check(
      "{{ [1 < 2 <= 2, 1 < 3 < 2, 1 == 1.0, [1] == (1,), 'a' < 'é', [1, 2] < [1, 3], {'a': 1, 'b': 2} == {'b': 2, 'a': "
      "1}] }}",
      "[True, False, True, False, True, True, True]");
  check("{{ ['ñ' in word, 'age' in user, 3 not in [1], 1 in nothing, not 1 in [1], '' in ''] }}",
        "[True, True, True, False, False, True]");
  check("{{ [0 or 'a', 1 and [], none or nothing, 1 if 0, 1 if 0 else 2 if 0 else 3, 0 and nothing.x] }}",
        "['a', [], Undefined, Undefined, 3, 0]");
}

TEST(LikeJinja2, Access) {
  check(
      "{{ [word|length, word[2], word[-2], word[9], word[-9], word[1:4], word[::-1], word[-2:], word[4:0:-2], "
      "word[3:1]] }}",
      "[5, '東', '🙂', Undefined, Undefined, 'ñ東🙂', 'z🙂東ña', '🙂z', 'z東', '']");
  check("{{ [people[1:][::2], people[-1].n, people.0.k, people[9], user.tags[:-9], range(5)[::-3]|list] }}",
        "[[{'n': 'A', 'k': 1}, {'n': 'd'}], 'd', 2, Undefined, [], [4, 1]]");
  check(
      "{{ [user['items'], user.items is callable, {}['items'] is defined, user.none.x, user.get('x'), user.get('x', "
      "1)] }}",
      "['field', True, True, Undefined, None, 1]");
  check(
      "{{ user.keys() }} {{ {'a': 1}.items() }} {{ user.values()|first }} {{ user.tags.index('B') }} {{ "
      "user.tags.count('a') }}",
      "dict_keys(['name', 'age', 'tags', 'items', 'none']) dict_items([('a', 1)]) Zoë 1 1");
  check(
      "{{ nothing }}{{ nothing|length }}{% for x in nothing %}x{% endfor %}{{ [nothing == user.x, nothing == none, "
      "nothing|list] }}",
      "0[True, False, []]");
}

TEST(LikeJinja2, Scopes) {
  check("{% set x = 1 %}{% for i in [1, 2] %}{{ x }}{% set x = x + i %}{{ x }}{% endfor %}{{ x }}{{ i }}", "12131");
  check(
      "{% if true %}{% set a, (b, c) = 1, 'xy' %}{% endif %}{% with a = 5, d = a %}{{ a }}{{ d }}{% endwith %}{{ a ~ b "
      "~ c ~ d }}",
      "511xy");
  check(
      "{% set ns = namespace({'a': 1}, n=0) %}{% for i in range(4) %}{% set ns.n = ns.n + i %}{% endfor %}{{ ns.n }}{{ "
      "ns['a'] }}{{ ns.x }}",
      "61");
  check(
      "{% set x | upper | trim %} a{% set y = 1 %} {% endset %}{{ x }}{{ y }}{% filter replace('a', 'b')|upper %}aa{% "
      "endfilter %}",
      "ABB");
  check("{% generation %}a{% endgeneration %}{% if 0 %}a{% elif 0 %}{{ 1|unknown }}{% elif 1 %}c{% else %}d{% endif %}",
        "ac");
  check("{% set a = 'x' + 'y' * 20 %}{% set b = a + '1' %}{% set c = a + '2' %}{{ [a, b, c, b + b] }}",
        "['xyyyyyyyyyyyyyyyyyyyy', 'xyyyyyyyyyyyyyyyyyyyy1', 'xyyyyyyyyyyyyyyyyyyyy2', "
        "'xyyyyyyyyyyyyyyyyyyyy1xyyyyyyyyyyyyyyyyyyyy1']");
}

TEST(LikeJinja2, Loops) {
  check(
      "{% for x in 'abc' %}{{ [loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first, loop.last, "
      "loop.length, loop.previtem, loop.nextitem, loop.cycle(1, 2)] }}{% endfor %}",
      "[1, 0, 3, 2, True, False, 3, Undefined, 'b', 1][2, 1, 2, 1, False, False, 3, 'a', 'c', 2][3, 2, 1, 0, False, "
      "True, 3, 'b', Undefined, 1]");
  check("{% for p in people if p.k %}{{ p.n }}{{ loop.changed(p.k > 0) }}{{ ',' if not loop.last }}{% endfor %}",
        "bTrue,AFalse,cFalse");
  check(
      "{% set ns = namespace(done=false) %}{% for i in range(5) if not ns.done %}{{ i }}{% set ns.done = i == 1 %}{% "
      "endfor %}",
      "01");
  check(
      "{% for i in range(9, 0, -2) %}{% if i == 7 %}{% continue %}{% elif i == 3 %}{% break %}{% endif %}{{ i }}{% "
      "endfor %}",
      "95");
  check(
      "{% for i in [] %}a{% else %}b{% endfor %}{% for i in [1] %}{% break %}{% else %}c{% endfor %}{% for i in [1] "
      "%}{% else %}d{% endfor %}",
      "bc");
  check(
      "{% for k, v in {'b': 1, 'a': 2}|items %}{% for j in range(v) %}{{ k }}{{ loop.index }}{% endfor %}{{ loop.index "
      "}}{% endfor %}",
      "b11a1a22");
}

TEST(LikeJinja2, Macros) {
  check(
      "{% macro m(a, b=a + 1, c=none) %}{{ [a, b, c, late, i] }}{% endmacro %}{% set late = 1 %}{% for i in [1] %}{{ "
      "m(1) }}{{ m(c=3, a=2) }}{% endfor %}",
      "[1, 2, None, 1, Undefined][2, 3, 3, 1, Undefined]");
  check(
      "{% macro f(n) %}{{ n }}{{ f(n - 1) if n }}{% endmacro %}{{ f(3)|length }}{% macro g(a) %}{{ a is defined }}{% "
      "endmacro %}{{ g() }}",
      "4False");
  check("{% macro m(a) %}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(*[1, 2], **{'x': 3}) }}", "(2,){'x': 3}");
  check("{% macro m(a) %}<{{ caller(a) }}>{% endmacro %}{% call(x) m(2) %}{{ x }}{{ word }}{% endcall %}",
        "<2añ東🙂z>");
  check("{% set comma = joiner('|') %}{% for i in 'abc' %}{{ comma() }}{{ i }}{% endfor %}{{ dict([('a', 1)], b=2) }}",
        "a|b|c{'a': 1, 'b': 2}");
}

TEST(LikeJinja2, Json) {
  check("{{ user|tojson }}", R"({"name": "Zoë", "age": 7, "tags": ["a", "B"], "items": "field", "none": null})");
  check(R"({{ ['<é🙂"\\\n\x01\x7f', 1.0, true, (1,), {1: none, none: 2}]|tojson(ensure_ascii=true) }})",
        R"(["<\u00e9\ud83d\ude42\"\\\n\u0001\u007f", 1.0, true, [1], {"1": null, "null": 2}])");
  check("{{ {'b': [1, [], {}], 'a': {'c': 1} }|tojson(indent=2, sort_keys=true) }}",
        "{\n  \"a\": {\n    \"c\": 1\n  },\n  \"b\": [\n    1,\n    [],\n    {}\n  ]\n}");
  check("{{ people[0]|tojson(separators=(',', ':')) }}{{ [1]|tojson(indent=0) }}", "{\"n\":\"b\",\"k\":2}[\n1\n]");
}

TEST(LikeJinja2, TextFilters) {
  check(
      "{{ ['straße é'|upper, 'ÉA'|lower, 'éA b'|capitalize, \"it's a-b (c\"|title, \"it's a\".title(), none|upper] }}",
      R"(['STRASSE É', 'éa', 'Éa b', "It's A-B (C", "It'S A", 'NONE'])");
  check(
      "{{ ['\\u3000 a\\n'|trim, 'xax'|trim('x'), 'aaa'|replace('a', 1, 2), 'añ'|replace('', '-'), 'a b_c, "
      "d'|wordcount] }}",
      "['a', 'a', '11a', '-a-ñ-', 3]");
  check(
      "{{ ['a\\n\\nb\\n'|indent, 'a\\n\\nb'|indent('>', true, true), ''|indent(first=true), 'one two three "
      "four'|truncate(9, leeway=0)] }}",
      R"(['a\n\n    b\n', '>a\n>\n>b', '    ', 'one...'])");
  check(R"({{ '<b>'|safe + "<'&\">" }} {{ '<'|safe ~ '<' }} {{ '<'|e|e }} {{ ['a'|safe] }})",
        "<b>&lt;&#39;&amp;&#34;&gt; << &lt; [Markup('a')]");
  check(
      "{{ '%s|%5s|%-3d|%03d|%.2f|%r|%x|%+d|%%|%.1s'|format(none, 'é', 1, -2, 2.675, 'a', 255, 1, 'éa') }} {{ '%(n)s' % "
      "people[0] }} {{ '%s' % [1] }}",
      "None|    é|1  |-02|2.67|'a'|ff|+1|%|é b [1]");
  check(
      "{{ '{} {} {{}} {x!r}'.format(1, 'a', x='b') }} {{ '{1:>3}|{0:é^5}|{2:06.1f}|{1:3}|{0:3}'.format('a', 1, 2.25) "
      "}}",
      "1 a {} 'b'   1|ééaéé|0002.2|  1|a  ");
}

TEST(LikeJinja2, ValueFilters) {
  check(
      "{{ ['12'|int, ' -3.9 '|int, 'x'|int(5), none|int, 'ff'|int(base=16), 2.9|int, '1e2'|float, 'x'|float, true|int] "
      "}}",
      "[12, -3, 5, 0, 255, 2, 100.0, 0.0, 1]");
  check("{{ [2.5|round, 2.675|round(2), 1.21|round(1, 'ceil'), 1.29|round(1, 'floor'), 3|round, 1250|round(-2)] }}",
        "[2.0, 2.67, 1.3, 1.2, 3, 1200]");
  check(
      "{{ [nothing|default('a'), none|default('a'), ''|d('a', true), nothing|default, user|attr('name'), user|count] "
      "}}",
      "['a', None, 'a', '', Undefined, 5]");
}

TEST(LikeJinja2, ListFilters) {
  check(
      "{{ people|map(attribute='n')|map('upper')|join(', ') }} {{ people|map(attribute='k', default=0)|sum }} {{ "
      "people|join('', 'k') }}",
      "B, A, C, D 5 212");
  check(
      "{{ people|selectattr('k')|rejectattr('k', '==', 1)|list }} {{ range(6)|select('odd')|reject('in', [3])|list }} "
      "{{ none|select|list }}",
      "[{'n': 'b', 'k': 2}, {'n': 'c', 'k': 2}] [1, 5] []");
  check(
      "{{ 'a generator is always true' if []|select }} {{ [[]|first, [1, 2]|last, word|first, word|reverse, [1, "
      "2]|reverse|list] }}",
      "a generator is always true [Undefined, 2, 'a', 'z🙂東ña', [2, 1]]");
  check(
      "{{ people|sort(attribute='n')|join('', 'n') }} {{ people[:3]|sort(true, attribute='k,n')|join('', 'n') }} {{ "
      "['a', 'B']|sort(case_sensitive=true) }}",
      "Abcd cbA ['B', 'a']");
  check(
      "{{ {'b': 1, 'A': 2}|dictsort }} {{ {'b': 1, 'A': 2}|dictsort(by='value') }} {{ ['a', 'A', 1, true]|unique|list "
      "}}",
      "[('A', 2), ('b', 1)] [('b', 1), ('A', 2)] ['a', 1]");
  check(
      "{{ [[2, 1]|min, ['a', 'B']|max, people[:3]|max(attribute='k'), []|min, range(3)|batch(2, 'x')|list, "
      "[[1]]|map(attribute='0')|list] }}",
      "[1, 'B', {'n': 'b', 'k': 2}, Undefined, [[0, 1], [2, 'x']], [1]]");
}

TEST(LikeJinja2, Tests) {
  check(
      "{% for v in [nothing, none, true, 1, 1.5, 'a', [], {}, {}.keys(), range] %}{{ [v is defined, v is none, v is "
      "boolean, v is true, v is integer, v is float, v is number, v is string, v is mapping, v is iterable, v is "
      "sequence, v is callable]|map('int')|join }} {% endfor %}",
      "000000000111 110000000000 101100100000 100010100000 100001100000 100000010110 100000000110 100000001110 "
      "100000000100 100000000001 ");
  check(
      "{{ [4 is even, 9 is divisibleby 3, 1 is not eq(1), 2 is gt 1, 'a1' is lower, 'A' is upper, 1 is sameas true, "
      "'trim' is filter, 'x' is test] }}",
      "[True, True, False, True, True, True, False, True, False]");
}

TEST(LikeJinja2, Methods) {
  check(
      "{{ [' a  b c '.split(), ' a  b c '.split(none, 1), ' a  b c '.rsplit(none, 1), 'a,,b'.split(','), "
      "'a--b--c'.rsplit('--', 1), ''.split(','), ''.split()] }}",
      "[['a', 'b', 'c'], ['a', 'b c '], [' a  b', 'c'], ['a', '', 'b'], ['a--b', 'c'], [''], []]");
  check(
      "{{ ['éaè'.strip('éè'), ' a '.lstrip(), 'a\\n\\n'.rstrip('\\n'), 'a\\r\\nb\\n\\nc'.splitlines(), "
      "'a=b=c'.partition('='), 'a'.rpartition('=')] }}",
      "['a', 'a ', 'a', ['a', 'b', '', 'c'], ('a', '=', 'b=c'), ('', '', 'a')]");
  check(
      "{{ [word.startswith(('x', 'añ')), word.endswith('z'), word.find('🙂'), word.find('z', -2), 'abab'.rfind('a'), "
      "word.find('q'), 'aaa'.count('aa')] }}",
      "[True, True, 3, 4, 2, -1, 1]");
  check(
      "{{ ['-'.join(user.tags), 'ab'.removeprefix('a'), 'ab'.removesuffix('a'), '-5'.zfill(4), 'é'.ljust(3, '.'), "
      "'12'.isdigit(), ''.isalpha()] }}",
      "['a-B', 'b', 'ab', '-005', 'é..', True, False]");
}

}  // namespace
}  // namespace lamina::jinja
