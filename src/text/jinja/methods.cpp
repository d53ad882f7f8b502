#include <algorithm>

#include "base/error.h"
#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/format.h"
#include "text/jinja/operators.h"
#include "text/jinja/strings.h"
#include "text/jinja/unicode.h"

namespace lamina::jinja {
namespace {

template <Side kSide>
Value stripped(const Call& call) {
  return strip(call.self.text(), call.get(0), kSide, call.budget);
}

template <Side kSide>
Value pieces(const Call& call) {
  return split(call.self.text(), call.get(0), call.get(1, -1).integer(), kSide, call.budget);
}

template <Side kSide>
Value partition(const Call& call) {
  const Text& text = call.self.text();
  const List parts = split(text, call[0].text(), 1, kSide, call.budget);
  if (parts.size() == 1) {
    return {kSide == Side::kLeft ? List{text, Text(), Text()} : List{Text(), Text(), text}, ListKind::kTuple};
  }
  const Text separator = text.slice(parts[0].text().size(), text.size() - parts[1].text().size());
  return {List{parts[0], separator, parts[1]}, ListKind::kTuple};
}

template <Case kWanted>
Value in_case(const Call& call) {
  return change_case(call.self.text(), kWanted, call.budget);
}

// The part of the string between a search's optional start and end.
Text window(const Call& call) {
  if (call.find(1) == nullptr) return call.self.text();
  return get_slice(call.self, call.get(1), call.get(2), nullptr, call.budget).text();
}

bool has_edge(const Text& text, const Text& edge, Side side, Budget& budget) {
  budget.scan(edge.size());
  return side == Side::kLeft ? text.view().starts_with(edge.view()) : text.view().ends_with(edge.view());
}

template <Side kSide>
Value has_any_edge(const Call& call) {
  const Text text = window(call);
  const auto matches = [&](const Value& edge) { return has_edge(text, edge.text(), kSide, call.budget); };
  return call[0].is_list() ? std::ranges::any_of(call[0].list(), matches) : matches(call[0]);
}

template <Side kSide>
Value without_edge(const Call& call) {
  const Text& text = call.self.text();
  const size_t size = has_edge(text, call[0].text(), kSide, call.budget) ? call[0].text().size() : 0;
  return kSide == Side::kLeft ? text.slice(size, text.size()) : text.slice(0, text.size() - size);
}

template <Side kSide, bool kRequired>
Value position(const Call& call) {
  const Text text = window(call);
  const std::string_view part = call[0].text().view();
  const size_t at =
      kSide == Side::kLeft ? find_first(text.view(), part, 0, call.budget) : find_last(text.view(), part, call.budget);
  if (at == kAbsent && kRequired) fail("the string does not contain {}", quote(part));
  if (at == kAbsent) return -1;
  const size_t skipped =
      length(get_slice(call.self, 0, call.get(1).is_none() ? 0 : call[1], 1, call.budget), call.budget);
  return skipped + count_characters(text.view().substr(0, at));
}

Value count_parts(const Call& call) {
  if (call[0].text().empty()) return length(window(call), call.budget) + 1;
  return split(window(call), call[0], -1, Side::kLeft, call.budget).size() - 1;
}

Value replaced(const Call& call) {
  return replace(call.self.text(), call[0].text(), call[1].text(), call.get(2, -1).integer(), call.budget);
}

Value joined(const Call& call) {
  const Value items = iterate(call[0], call.budget);
  TextBuilder out(call.budget);
  for (const Value& item : items.list()) {
    if (&item != items.list().data()) out.append(call.self.text());
    out.append(item.text());
  }
  return out.finish();
}

template <char kAlign>
Value justified(const Call& call) {
  return pad(call.self.text(), call[0].integer(), kAlign, call.get(1, " ").text(), call.budget);
}

Value zero_filled(const Call& call) {
  const Text& text = call.self.text();
  const int64_t sign = text.view().starts_with('-') || text.view().starts_with('+') ? 1 : 0;
  const int64_t width = std::max<int64_t>(call[0].integer(), 0) - sign;
  const Text digits = pad(text.slice(sign, text.size()), width, '>', Text("0"), call.budget);
  return concatenate(text.slice(0, sign), digits, call.budget);
}

size_t count_matching(const Call& call, bool (*matches)(char32_t)) {
  const std::string_view text = call.self.text().view();
  call.budget.step(text.size() / 2);
  size_t count = 0;
  for (size_t at = 0; at < text.size(); at = next_character(text, at)) count += matches(code_at(text, at)) ? 1 : 0;
  return count;
}

template <bool (*kMatches)(char32_t)>
Value consists_of(const Call& call) {
  return call.self.truthy() && count_matching(call, kMatches) == length(call.self, call.budget);
}

template <bool (*kWanted)(char32_t), bool (*kOther)(char32_t)>
Value has_only_case(const Call& call) {
  return count_matching(call, kWanted) > 0 && count_matching(call, kOther) == 0;
}

bool is_letter_or_digit(char32_t code) { return is_letter(code) || is_digit(code); }
Value lines(const Call& call) { return split_lines(call.self.text(), call.flag(0), call.budget); }
Value formatted(const Call& call) { return format_braces(call.self.text(), call.arguments, call.budget); }

constexpr auto kTextMethods = std::to_array<Builtin>({
    {"capitalize", {}, in_case<Case::kCapitalized>},
    {"count", {"sub", "start", "end"}, count_parts},
    {"endswith", {"suffix", "start", "end"}, has_any_edge<Side::kRight>},
    {"find", {"sub", "start", "end"}, position<Side::kLeft, false>},
    {"format", {Builtin::kAny}, formatted},
    {"index", {"sub", "start", "end"}, position<Side::kLeft, true>},
    {"isalnum", {}, consists_of<is_letter_or_digit>},
    {"isalpha", {}, consists_of<is_letter>},
    {"isdigit", {}, consists_of<is_digit>},
    {"islower", {}, has_only_case<is_lower, is_upper>},
    {"isspace", {}, consists_of<is_space>},
    {"isupper", {}, has_only_case<is_upper, is_lower>},
    {"join", {"iterable"}, joined},
    {"ljust", {"width", "fillchar"}, justified<'<'>},
    {"lower", {}, in_case<Case::kLower>},
    {"lstrip", {"chars"}, stripped<Side::kLeft>},
    {"partition", {"sep"}, partition<Side::kLeft>},
    {"removeprefix", {"prefix"}, without_edge<Side::kLeft>},
    {"removesuffix", {"suffix"}, without_edge<Side::kRight>},
    {"replace", {"old", "new", "count"}, replaced},
    {"rfind", {"sub", "start", "end"}, position<Side::kRight, false>},
    {"rindex", {"sub", "start", "end"}, position<Side::kRight, true>},
    {"rjust", {"width", "fillchar"}, justified<'>'>},
    {"rpartition", {"sep"}, partition<Side::kRight>},
    {"rsplit", {"sep", "maxsplit"}, pieces<Side::kRight>},
    {"rstrip", {"chars"}, stripped<Side::kRight>},
    {"split", {"sep", "maxsplit"}, pieces<Side::kLeft>},
    {"splitlines", {"keepends"}, lines},
    {"startswith", {"prefix", "start", "end"}, has_any_edge<Side::kLeft>},
    {"strip", {"chars"}, stripped<Side::kBoth>},
    {"title", {}, in_case<Case::kTitle>},
    {"upper", {}, in_case<Case::kUpper>},
    {"zfill", {"width"}, zero_filled},
});

Value itself(const Call& call) { return call.self; }

Value refuse_change(const Call& call) {
  fail("{} would change a {}, which templates cannot do; build a new one in a namespace", call.builtin.name,
       call.self.type_name());
}

Value count_items(const Call& call) {
  return std::ranges::count_if(call.self.list(), [&](const Value& item) { return equal(item, call[0], call.budget); });
}

Value index_of_item(const Call& call) {
  const List& items = call.self.list();
  const auto found = std::ranges::find_if(items, [&](const Value& item) { return equal(item, call[0], call.budget); });
  if (found == items.end()) fail("the list does not contain the item");
  return found - items.begin();
}

constexpr auto kListMethods = std::to_array<Builtin>({
    {"copy", {}, itself},
    {"count", {"value"}, count_items},
    {"index", {"value"}, index_of_item},
    {"append", {Builtin::kAny}, refuse_change},
    {"extend", {Builtin::kAny}, refuse_change},
    {"insert", {Builtin::kAny}, refuse_change},
    {"pop", {Builtin::kAny}, refuse_change},
});

Value get(const Call& call) {
  const Value* value = look_up(call.self.dict(), call[0], call.budget);
  return value != nullptr ? *value : call.get(1);
}

template <ListKind kKind>
Value view(const Call& call) {
  const Dict& dict = call.self.dict();
  if (kKind == ListKind::kItems) return {item_pairs(dict, call.budget), kKind};
  List items = reserve_list(dict.size(), call.budget);
  for (const auto& [key, value] : dict.entries()) items.push_back(kKind == ListKind::kKeys ? key : value);
  return {std::move(items), kKind};
}

constexpr auto kDictMethods = std::to_array<Builtin>({
    {"copy", {}, itself},
    {"get", {"key", "default"}, get},
    {"items", {}, view<ListKind::kItems>},
    {"keys", {}, view<ListKind::kKeys>},
    {"values", {}, view<ListKind::kValues>},
});

}  // namespace

std::optional<Value> find_method(const Value& self, const Text& name) {
  std::span<const Builtin> methods;
  if (self.is_text()) methods = kTextMethods;
  if (self.is_list()) methods = kListMethods;
  if (self.is_dict()) methods = kDictMethods;
  const Builtin* method = find_builtin(methods, name.view());
  return method != nullptr ? std::optional(bind(*method, self)) : std::nullopt;
}

}  // namespace lamina::jinja
