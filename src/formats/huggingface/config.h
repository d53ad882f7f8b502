#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace lamina::huggingface {

// An object in config.json or a file like it. A null counts as absent. Errors name the file and the key.
class Config {
 public:
  explicit Config(const std::filesystem::path& path);
  // The objects of a file that holds a list of them.
  static std::vector<Config> list(const std::filesystem::path& path);

  std::vector<std::string> keys() const;
  bool has(std::string_view key) const;
  bool is_null(std::string_view key) const;  // for the few keys where a null is not the default

  std::optional<bool> flag(std::string_view key) const;
  std::optional<double> number(std::string_view key) const;
  std::optional<std::string> text(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;  // a string passes as a list of one
  std::optional<Config> section(std::string_view key) const;   // nothing for an empty one

  // Without a `fallback` the key must be there.
  int64_t size(std::string_view key, std::optional<int64_t> fallback = {}) const;  // from 1 to 2^31 - 1
  double positive(std::string_view key, std::optional<double> fallback = {}) const;

  // Each refuses a key that is there with another value.
  void require(std::string_view key, bool value) const;
  void require_one_of(std::string_view key, std::initializer_list<std::string_view> values) const;

  // For a setting that would change the result, and that we do not implement.
  [[noreturn]] void refuse(std::string_view key) const;
  [[noreturn]] void fail_on(std::string_view key, std::string_view problem) const;

 private:
  Config(std::string file, nlohmann::json object);

  const nlohmann::json* find(std::string_view key) const;

  std::string file_;
  std::string prefix_;  // of a section's keys, as in "rope_scaling."
  std::shared_ptr<const nlohmann::json> object_;
};

}  // namespace lamina::huggingface
