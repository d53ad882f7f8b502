#include "text/jinja/access.h"

#include <algorithm>

#include "base/error.h"
#include "text/jinja/builtins.h"
#include "text/jinja/strings.h"
#include "text/jinja/unicode.h"

namespace lamina::jinja {
namespace {

Value missing(const Value& key) { return key.is_text() ? Value::undefined(key.text()) : Value(); }

std::optional<Value> find_attribute(const Value& value, const Value& name) {
  if (!name.is_text()) return std::nullopt;
  return value.is_object() ? value.object().attribute(name.text()) : find_method(value, name.text());
}

// Walks from the nearer end, so that looking at the edges of a long string is cheap.
Value character_at(const Text& text, int64_t index, Budget& budget) {
  const std::string_view bytes = text.view();
  size_t at = index < 0 ? bytes.size() : skip_characters(bytes, index);
  int64_t left = index;
  for (; left < 0 && at > 0; ++left) at = previous_character(bytes, at);
  budget.scan(index < 0 ? bytes.size() - at : at);
  if (left < 0 || at == bytes.size()) return {};
  const size_t end = next_character(bytes, at);
  budget.scan(end - at);
  return text.slice(at, end);
}

struct Stride {
  int64_t first;
  int64_t step;
  int64_t count;
};

Stride resolve_slice(int64_t size, const Value& start, const Value& stop, const Value& step) {
  const int64_t by = step.is_none() ? 1 : std::clamp(step.integer(), -size - 1, size + 1);
  if (by == 0) fail("a slice's step cannot be zero");
  const int64_t lowest = by < 0 ? -1 : 0;
  const int64_t highest = size + lowest;
  const auto resolve = [&](const Value& bound, int64_t otherwise) {
    if (bound.is_none()) return otherwise;
    return std::clamp(bound.integer() + (bound.integer() < 0 ? size : 0), lowest, highest);
  };
  const int64_t first = resolve(start, by < 0 ? highest : lowest);
  const int64_t last = resolve(stop, by < 0 ? lowest : highest);
  return {first, by, std::max<int64_t>((last - first + by + (by < 0 ? 1 : -1)) / by, 0)};
}

List pick(const List& items, const Stride& stride, Budget& budget) {
  List picked = reserve_list(stride.count, budget);
  for (int64_t i = 0; i < stride.count; ++i) picked.push_back(items[stride.first + i * stride.step]);
  return picked;
}

Text pick(const Text& text, const Stride& stride, Budget& budget) {
  if (stride.step == 1) {
    const size_t begin = skip_characters(text.view(), stride.first);
    return text.slice(begin, begin + skip_characters(text.view().substr(begin), stride.count));
  }
  TextBuilder out(budget);
  for (const Value& character : pick(split_characters(text, budget), stride, budget)) out.append(character.text());
  return out.finish();
}

}  // namespace

Value get_attribute(const Value& value, const Value& name, Budget& budget) {
  value.require_defined();
  if (std::optional<Value> attribute = find_attribute(value, name)) return *std::move(attribute);
  const Value* item = value.is_dict() ? look_up(value.dict(), name, budget) : nullptr;
  return item != nullptr ? *item : missing(name);
}

Value get_item(const Value& value, const Value& key, Budget& budget) {
  value.require_defined();
  if (value.is_dict()) {
    if (const Value* item = look_up(value.dict(), key, budget)) return *item;
  } else if (key.is_whole() && value.is_text()) {
    return character_at(value.text(), key.integer(), budget);
  } else if (key.is_whole() && value.is_list() && value.list_kind() <= ListKind::kTuple) {
    const int64_t size = std::ssize(value.list());
    const int64_t index = key.integer() + (key.integer() < 0 ? size : 0);
    if (index >= 0 && index < size) return value.list()[index];
  } else if (key.is_text()) {
    budget.scan(key.text().size());
  }
  return find_attribute(value, key).value_or(missing(key));
}

Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step, Budget& budget) {
  if (!value.is_text() && !value.is_list()) value.fail_expecting("a string or a list to slice");
  const Stride stride = resolve_slice(static_cast<int64_t>(length(value, budget)), start, stop, step);
  if (value.is_text()) return pick(value.text(), stride, budget);
  return {pick(value.list(), stride, budget), value.list_kind()};
}

size_t length(const Value& value, Budget& budget) {
  if (value.is_undefined()) return 0;
  if (value.is_list()) return value.list().size();
  if (value.is_dict()) return value.dict().size();
  if (!value.is_text()) value.fail_expecting("a string, a list or a dict");
  budget.scan(value.text().size());
  return count_characters(value.text().view());
}

Value iterate(const Value& value, Budget& budget) {
  if (value.is_list()) return value;
  if (value.is_text()) return split_characters(value.text(), budget);
  List keys = reserve_list(length(value, budget), budget);
  if (value.is_dict()) {
    for (const Dict::Entry& entry : value.dict().entries()) keys.push_back(entry.first);
  }
  return keys;
}

List item_pairs(const Dict& dict, Budget& budget) {
  budget.allocate(dict.size(), Dict::kBytesPerEntry);
  List pairs = reserve_list(dict.size(), budget);
  for (const auto& [key, value] : dict.entries()) pairs.emplace_back(List{key, value}, ListKind::kTuple);
  return pairs;
}

List reserve_list(size_t size, Budget& budget) {
  budget.allocate(size + 1, sizeof(Value));
  List items;
  items.reserve(size);
  return items;
}

const Value* look_up(const Dict& dict, const Value& key, Budget& budget) {
  budget.scan(key.is_text() ? key.text().size() : 0);
  return dict.find(key);
}

void store(Dict& dict, const Value& key, Value value, Budget& budget) {
  if (look_up(dict, key, budget) == nullptr) budget.allocate(Dict::kBytesPerEntry);
  dict.set(key, std::move(value));
}

}  // namespace lamina::jinja
