#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "text/jinja/text.h"

namespace lamina::jinja {

class Dict;
class Object;
class Value;
struct Arguments;
using List = std::vector<Value>;

// Python types that all hold a row of values, but print, compare and count as true differently.
enum class ListKind { kList, kTuple, kGenerator, kKeys, kValues, kItems };

// A Python value. Strings, lists and dicts are immutable, so copies are cheap and threads can share them.
class Value {
 public:
  enum class Kind { kUndefined, kNone, kBoolean, kInteger, kFloat, kText, kList, kDict, kObject };

  Value();  // undefined
  Value(std::nullptr_t);
  template <std::integral Integer>
  Value(Integer number) : data_(std::conditional_t<std::same_as<Integer, bool>, bool, int64_t>(number)) {}
  Value(double number);
  Value(Text text);
  Value(const char* text);
  Value(List items, ListKind kind = ListKind::kList);
  Value(Dict dict);
  Value(std::shared_ptr<Object> object);
  static Value undefined(Text name);

  // Out of line, because inlining the variant's members everywhere doubles the time to compile.
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  Kind kind() const { return static_cast<Kind>(data_.index()); }
  bool is_undefined() const { return kind() == Kind::kUndefined; }
  bool is_none() const { return kind() == Kind::kNone; }
  bool is_whole() const { return kind() == Kind::kBoolean || kind() == Kind::kInteger; }
  bool is_number() const { return is_whole() || kind() == Kind::kFloat; }
  bool is_text() const { return kind() == Kind::kText; }
  bool is_list() const { return kind() == Kind::kList; }
  bool is_dict() const { return kind() == Kind::kDict; }
  bool is_object() const { return kind() == Kind::kObject; }

  // Each is an Error for a value of another kind. As in Python, a boolean is an integer, and both are numbers.
  int64_t integer() const;
  double number() const;
  const Text& text() const;
  const List& list() const;
  ListKind list_kind() const;
  const Dict& dict() const;
  Object& object() const;

  bool truthy() const;
  size_t depth() const;  // levels of values inside this one
  std::string_view type_name() const;
  void require_defined() const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  struct Undefined {
    Text name;
  };
  struct Row;

  std::variant<Undefined, std::nullptr_t, bool, int64_t, double, Text, std::shared_ptr<const Row>,
               std::shared_ptr<const Dict>, std::shared_ptr<Object>>
      data_;
};

// Keeps the order of insertion. Keys are strings, numbers or none.
class Dict {
 public:
  using Entry = std::pair<Value, Value>;
  static constexpr size_t kBytesPerEntry = 4 * sizeof(Value);  // with its node in the index

  const std::vector<Entry>& entries() const { return entries_; }
  size_t size() const { return entries_.size(); }
  size_t depth() const { return depth_; }
  const Value* find(const Value& key) const;
  void set(const Value& key, Value value);

 private:
  struct KeyOrder {
    bool operator()(const Value& left, const Value& right) const;
  };

  std::vector<Entry> entries_;
  std::map<Value, size_t, KeyOrder> index_;
  size_t depth_ = 1;
};

// What is not data: functions, macros, namespaces and `loop`. An object belongs to one rendering.
class Object {
 public:
  virtual ~Object() = default;
  virtual std::string_view type_name() const = 0;
  virtual size_t depth() const { return 0; }
  virtual std::optional<Value> attribute(const Text& name);
  virtual bool is_callable() const { return false; }
  virtual Value call(const Arguments& arguments, Budget& budget);
};

struct Arguments {
  List positional;
  Dict keywords;
};

}  // namespace lamina::jinja
