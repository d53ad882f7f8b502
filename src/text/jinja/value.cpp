#include "text/jinja/value.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace lamina::jinja {

struct Value::Row {
  List items;
  ListKind kind;
  size_t depth;
};

Value::Value() = default;
Value::Value(std::nullptr_t) : data_(std::in_place_type<std::nullptr_t>) {}
Value::Value(double number) : data_(number) {}
Value::Value(Text text) : data_(std::move(text)) {}
Value::Value(const char* text) : data_(Text(text)) {}
Value::Value(Dict dict) : data_(std::make_shared<const Dict>(std::move(dict))) {}
Value::Value(std::shared_ptr<Object> object) : data_(std::move(object)) {}
Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

// Through a copy, because `other` may live inside this value.
Value& Value::operator=(const Value& other) { return *this = Value(other); }

Value::Value(List items, ListKind kind) {
  size_t deepest = 0;
  for (const Value& item : items) deepest = std::max(deepest, item.depth());
  data_ = std::make_shared<const Row>(Row{std::move(items), kind, deepest + 1});
}

Value Value::undefined(Text name) {
  Value value;
  value.data_ = Undefined{std::move(name)};
  return value;
}

int64_t Value::integer() const {
  if (!is_whole()) fail_expecting("an integer");
  return kind() == Kind::kBoolean ? std::get<bool>(data_) : std::get<int64_t>(data_);
}

double Value::number() const {
  if (!is_number()) fail_expecting("a number");
  return is_whole() ? static_cast<double>(integer()) : std::get<double>(data_);
}

const Text& Value::text() const {
  if (!is_text()) fail_expecting("a string");
  return std::get<Text>(data_);
}

const List& Value::list() const {
  if (!is_list()) fail_expecting("a list");
  return std::get<std::shared_ptr<const Row>>(data_)->items;
}

ListKind Value::list_kind() const {
  if (!is_list()) fail_expecting("a list");
  return std::get<std::shared_ptr<const Row>>(data_)->kind;
}

const Dict& Value::dict() const {
  if (!is_dict()) fail_expecting("a dict");
  return *std::get<std::shared_ptr<const Dict>>(data_);
}

Object& Value::object() const {
  if (!is_object()) fail_expecting("a function");
  return *std::get<std::shared_ptr<Object>>(data_);
}

bool Value::truthy() const {
  if (is_number()) return number() != 0;
  if (is_text()) return !text().empty();
  if (is_list()) return list_kind() == ListKind::kGenerator || !list().empty();
  if (is_dict()) return dict().size() != 0;
  return is_object();
}

size_t Value::depth() const {
  if (is_list()) return std::get<std::shared_ptr<const Row>>(data_)->depth;
  if (is_dict()) return dict().depth();
  return is_object() ? object().depth() : 0;
}

std::string_view Value::type_name() const {
  static constexpr std::array kKinds = {"Undefined", "None", "bool", "int", "float", "str", "list", "dict"};
  static constexpr std::array kLists = {"list", "tuple", "generator", "dict_keys", "dict_values", "dict_items"};
  if (is_object()) return object().type_name();
  return is_list() ? kLists.at(static_cast<size_t>(list_kind())) : kKinds.at(data_.index());
}

void Value::require_defined() const {
  if (!is_undefined()) return;
  const Text& name = std::get<Undefined>(data_).name;
  fail("{} is undefined", name.empty() ? "a value" : quote(name.view()));
}

void Value::fail_expecting(std::string_view wanted) const {
  require_defined();
  fail("expected {}, found {}", wanted, type_name());
}

bool Dict::KeyOrder::operator()(const Value& left, const Value& right) const {
  if (left.is_text() && right.is_text()) return left.text().view() < right.text().view();
  if (left.is_whole() && right.is_whole()) return left.integer() < right.integer();
  if (left.is_number() && right.is_number()) return left.number() < right.number();
  return left.kind() < right.kind();
}

const Value* Dict::find(const Value& key) const {
  const auto found = index_.find(key);
  return found == index_.end() ? nullptr : &entries_[found->second].second;
}

void Dict::set(const Value& key, Value value) {
  if (key.kind() > Value::Kind::kText) key.fail_expecting("a string, a number or none as a key");
  depth_ = std::max(depth_, value.depth() + 1);
  const auto [place, added] = index_.try_emplace(key, entries_.size());
  if (added) entries_.emplace_back(key, Value());
  entries_[place->second].second = std::move(value);
}

std::optional<Value> Object::attribute(const Text&) { return std::nullopt; }

Value Object::call(const Arguments&, Budget&) { fail("expected a function, found {}", type_name()); }

}  // namespace lamina::jinja
