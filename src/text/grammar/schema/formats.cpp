#include "text/grammar/schema/formats.h"

#include <fmt/core.h>

namespace lamina::grammar {
namespace {

std::string date() {
  constexpr std::string_view kFourth = "(0[48]|[2468][048]|[13579][26])";  // the multiples of 4 from 04 to 96
  return fmt::format(
      R"((([1-9]\d\d\d|0[1-9]\d\d|00[1-9]\d|000[1-9])-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|)"
      R"((0[13578]|1[02])-31)|(\d\d{0}|{0}00)-02-29))",
      kFourth);
}

std::string ipv6() {
  constexpr std::string_view kGroup = "[0-9a-fA-F]{1,4}";
  const auto up_to = [&](int n) { return n == 0 ? "" : fmt::format("({0}(:{0}){{0,{1}}})?", kGroup, n - 1); };
  std::string pattern = fmt::format("({0}:){{7}}{0}|::{1}", kGroup, up_to(7));
  for (int before = 1; before <= 7; ++before)
    pattern += fmt::format("|({}:){{{}}}:{}", kGroup, before, up_to(7 - before));
  return pattern;
}

std::optional<std::string> unanchored(std::string_view format) {
  std::string time = R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?(Z|[+-]([01]\d|2[0-3]):[0-5]\d))";
  const std::string host = R"([a-zA-Z0-9]+(-[a-zA-Z0-9]+)*(\.[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*)*)";
  const std::string in_segment = R"(([\w.~!$&'()*+,;=:@-]|%[0-9a-fA-F]{2}))";
  const std::string query = fmt::format(R"((\?({0}|[/?])*)?(#({0}|[/?])*)?)", in_segment);
  const std::string uri =
      fmt::format(R"([a-z][a-z0-9+.-]*:(//({1}(:\d{{1,5}})?|/{0}*)|{0}+)(/{0}*)*)", in_segment, host);
  std::string pointer = "(/([^~/]|~[01])*)*";

  if (format == "date") return date();
  if (format == "time") return time;
  if (format == "date-time") return date() + "T" + time;
  if (format == "duration") {
    const std::string clock = R"(T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S))";
    return fmt::format(R"(P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({0})?|{0}|\d+W))", clock);
  }
  if (format == "email" || format == "idn-email") return R"([\w%+-]+(\.[\w%+-]+)*@)" + host + R"(\.[a-zA-Z]{2,})";
  if (format == "hostname" || format == "idn-hostname") {  // at most 253 characters, and 63 in a label
    return fmt::format(R"({0}(\.{0}){{0,6}})", "[a-zA-Z0-9]([a-zA-Z0-9-]{0,33}[a-zA-Z0-9])?");
  }
  if (format == "ipv4") return fmt::format(R"({0}(\.{0}){{3}})", R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))");
  if (format == "ipv6") return ipv6();
  if (format == "uuid") return fmt::format("{0}{{8}}(-{0}{{4}}){{3}}-{0}{{12}}", "[0-9a-fA-F]");
  if (format == "uri" || format == "iri") return uri + query;
  if (format == "uri-reference" || format == "iri-reference") {
    return fmt::format(R"(({0}|[\w.~-]*(/{1}+)*/?){2})", uri, in_segment, query);
  }
  if (format == "json-pointer") return pointer;
  if (format == "relative-json-pointer") return fmt::format(R"((0|[1-9]\d*)(#|{}))", pointer);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> format_pattern(std::string_view format) {
  const std::optional<std::string> pattern = unanchored(format);
  return pattern ? std::optional("^(" + *pattern + ")$") : std::nullopt;
}

}  // namespace lamina::grammar
