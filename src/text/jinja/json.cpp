#include "text/jinja/json.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace lamina::jinja {
namespace {

using Json = nlohmann::ordered_json;

Value from_unsigned(uint64_t number) { return number > INT64_MAX ? Value(static_cast<double>(number)) : Value(number); }

Value convert(const Json& json, Origin origin, size_t depth, const Budget& budget) {
  if (json.is_string()) return Text(json.get_ref<const std::string&>(), origin);
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_unsigned()) return from_unsigned(json.get<uint64_t>());
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (!json.is_structured()) return nullptr;
  budget.check_nesting(depth);
  if (json.is_array()) {
    List items;
    for (const Json& item : json) items.push_back(convert(item, origin, depth + 1, budget));
    return items;
  }
  Dict dict;
  for (const auto& [key, item] : json.get_ref<const Json::object_t&>()) {
    dict.set(Text(key, origin), convert(item, origin, depth + 1, budget));
  }
  return dict;
}

// Builds values from the parser's events. An ordered_json in between would take quadratic time on a large object.
class Reader {
 public:
  Reader(Origin origin, const Limits& limits) : origin_(origin), budget_(limits) {}

  const Value& result() const { return open_.front().front(); }

  bool null() { return add(nullptr); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(int64_t number) { return add(number); }
  bool number_unsigned(uint64_t number) { return add(from_unsigned(number)); }
  bool number_float(double number, const std::string&) { return add(number); }
  bool string(const std::string& text) { return add(Text(text, origin_)); }
  bool key(const std::string& text) { return string(text); }
  bool binary(const Json::binary_t&) { return null(); }
  bool start_object(size_t) { return open(); }
  bool start_array(size_t) { return open(); }
  bool end_array() { return add(close()); }

  bool end_object() {
    const List row = close();
    Dict dict;
    for (size_t i = 0; i < row.size(); i += 2) dict.set(row[i], row[i + 1]);
    return add(std::move(dict));
  }

  static bool parse_error(size_t, const std::string&, const std::exception& error) {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);
    fail("not valid JSON: {}", reason.substr(0, std::min<size_t>(reason.find("; last read"), 200)));
  }

 private:
  bool add(Value value) {
    open_.back().push_back(std::move(value));
    return true;
  }

  bool open() {
    budget_.check_nesting(open_.size());
    open_.emplace_back();
    return true;
  }

  List close() {
    List row = std::move(open_.back());
    open_.pop_back();
    return row;
  }

  Origin origin_;
  Budget budget_;
  std::vector<List> open_ = std::vector<List>(1);  // an object's row holds keys and values in turn
};

}  // namespace

Value from_json(const Json& json, Origin origin, const Limits& limits) {
  return convert(json, origin, 1, Budget(limits));
}

List from_json_list(const Json& json, const Limits& limits) {
  if (!json.is_array()) fail("expected a list, found {}", json.type_name());
  const Budget budget(limits);
  List items;
  for (const Json& item : json) items.push_back(convert(item, static_cast<Origin>(items.size()), 2, budget));
  return items;
}

Value parse_json(std::string_view text, Origin origin, const Limits& limits) {
  Reader reader(origin, limits);
  Json::sax_parse(text, &reader);
  return reader.result();
}

}  // namespace lamina::jinja
