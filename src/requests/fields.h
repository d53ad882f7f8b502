#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "requests/request_error.h"

namespace lamina {

using Json = nlohmann::ordered_json;

inline constexpr size_t kMostJsonValues = size_t{1} << 22;

// A stranger's JSON, within limits on its depth and on the sizes of its parts. Anything else is an Error.
Json parse_request_json(std::string_view text);

// What answering that JSON may take. A Json's destructor allocates, so to run out of memory among them ends the
// process: ask the system for this much first.
size_t memory_for_request(std::string_view json);

// Never fails: bytes that form no character become U+FFFD.
std::string to_text(const Json& json);

// A value in a request, which knows its place there. Asking for the wrong type, or a number out of its range, throws a
// RequestError that names the place. A field that is absent or null is "not there", and then gives nothing.
class Field {
 public:
  struct Seen {
    std::set<std::string, std::less<>> names;
    std::map<std::string, std::string> overruled;  // by another name for the same thing
  };

  // `seen` collects the names that are asked of this object. Both outlive the field.
  explicit Field(const Json& value, std::string path = "", Seen* seen = nullptr);

  Field operator[](std::string_view name) const;
  // The first of these that is there, or else the first.
  Field any_of(std::initializer_list<std::string_view> names) const;

  explicit operator bool() const { return !value_->is_null(); }
  const Json& json() const { return *value_; }
  const Field& required() const;

  std::optional<bool> flag() const;
  std::optional<int64_t> integer(int64_t least, int64_t most) const;
  std::optional<float> number(double least, double most) const;
  std::optional<std::string> text() const;
  std::optional<std::string> choice(std::initializer_list<std::string_view> choices) const;
  std::optional<Json> object() const;
  std::vector<Field> items() const;
  std::vector<std::string> texts() const;  // one, or a list

  // For fields that have no bearing on the result.
  void accept(std::initializer_list<std::string_view> names) const;
  // For what we do not implement: any other value than `harmless` is refused.
  void refuse_unless(const Json& harmless, std::string_view reason) const;
  [[noreturn]] void refuse(std::string_view reason) const;

  // Runs `work`, and blames this field for any Error from it.
  template <typename Work>
  decltype(auto) blame(Work&& work) const {
    try {
      return work();
    } catch (const RequestError&) {
      throw;
    } catch (const Error& error) {
      refuse(error.what());
    }
  }

 private:
  void expect(bool is_met, std::string_view what) const;

  const Json* value_;
  std::string path_;
  Seen* seen_;
};

}  // namespace lamina
