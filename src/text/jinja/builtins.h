#pragma once

#include <array>
#include <span>

#include "text/jinja/value.h"

// The filters, tests, methods and functions that a template can name.
namespace lamina::jinja {

class Call;

struct Builtin {
  static constexpr std::string_view kAny = "*";  // as the only parameter, it admits all arguments

  std::string_view name;
  std::array<std::string_view, 4> parameters;
  Value (*function)(const Call&);

  // `self` is the value that is filtered or tested, or whose method this is.
  Value invoke(const Value& self, const Arguments& arguments, Budget& budget) const;
};

// One call of a builtin. An argument is asked for by its parameter's position, however it was passed.
class Call {
 public:
  const Builtin& builtin;
  const Value& self;
  const Arguments& arguments;
  Budget& budget;

  const Value* find(size_t position) const;
  const Value& operator[](size_t position) const;  // an Error if absent
  Value get(size_t position, const Value& otherwise = nullptr) const;
  bool flag(size_t position) const { return get(position).truthy(); }
  Text self_as_text() const;
};

std::span<const Builtin> text_filters();
std::span<const Builtin> list_filters();
std::span<const Builtin> value_filters();
std::span<const Builtin> tests();
std::span<const Builtin> functions();

const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name);
const Builtin* find_filter(std::string_view name);
Value apply_filter(std::string_view name, const Value& self, const Arguments& arguments, Budget& budget);
bool apply_test(std::string_view name, const Value& self, const Arguments& arguments, Budget& budget);

// A builtin as a value that can be called.
Value bind(const Builtin& builtin, Value self);
std::optional<Value> find_method(const Value& self, const Text& name);

// Python's dict(...).
Dict make_dict(const Arguments& arguments, Budget& budget);

}  // namespace lamina::jinja
