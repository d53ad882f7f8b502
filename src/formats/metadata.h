#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace lamina {

// A model's settings under GGUF's key names. Writers disagree on the width of numbers, so only the kind is kept; a
// list of flags is a list of integers.
class Metadata {
 public:
  using Entry = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>, std::vector<double>,
                             std::vector<std::string>>;

  void set(std::string key, Entry entry);
  bool has(std::string_view key) const;
  const std::map<std::string, Entry, std::less<>>& entries() const { return entries_; }

  // Each gives nothing for an absent key, and an Error that names the key for an entry of another kind. An integer
  // passes as a number, a whole number as an integer, and 0 or 1 as a flag.
  std::optional<bool> flag(std::string_view key) const;
  std::optional<int64_t> integer(std::string_view key) const;
  std::optional<double> number(std::string_view key) const;
  std::optional<std::string> text(std::string_view key) const;

  // A single value passes as a list of one.
  std::optional<std::vector<int64_t>> integers(std::string_view key) const;
  std::optional<std::vector<double>> numbers(std::string_view key) const;
  const std::vector<std::string>* texts(std::string_view key) const;

 private:
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace lamina
