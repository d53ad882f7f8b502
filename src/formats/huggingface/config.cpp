#include "formats/huggingface/config.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "formats/json_file.h"

namespace lamina::huggingface {

using nlohmann::json;

Config::Config(std::string file, json object)
    : file_(std::move(file)), object_(std::make_shared<const json>(std::move(object))) {
  if (!object_->is_object()) fail("{}: not a JSON object", file_);
}

Config::Config(const std::filesystem::path& path) : Config(path.string(), read_json(path)) {}

std::vector<Config> Config::list(const std::filesystem::path& path) {
  json items = read_json(path);
  if (!items.is_array()) fail("{}: not a JSON list", path.string());
  std::vector<Config> objects;
  for (json& item : items)
    objects.push_back({fmt::format("{}, item {}", path.string(), objects.size()), std::move(item)});
  return objects;
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> keys;
  for (const auto& field : object_->items()) keys.push_back(field.key());
  return keys;
}

const json* Config::find(std::string_view key) const {
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

bool Config::has(std::string_view key) const { return find(key) != nullptr; }

bool Config::is_null(std::string_view key) const { return !has(key) && object_->contains(key); }

std::optional<bool> Config::flag(std::string_view key) const {
  const json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_boolean()) fail_on(key, "should be true or false");
  return value->get<bool>();
}

std::optional<double> Config::number(std::string_view key) const {
  const json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_number()) fail_on(key, "should be a number");
  return value->get<double>();
}

std::optional<std::string> Config::text(std::string_view key) const {
  const json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) fail_on(key, "should be a string");
  return value->get<std::string>();
}

std::vector<std::string> Config::texts(std::string_view key) const {
  const json* value = find(key);
  if (value == nullptr) return {};
  std::vector<std::string> texts;
  for (const json& item : *value) {
    if (value->is_object() || !item.is_string()) fail_on(key, "should be a list of strings");
    texts.push_back(item.get<std::string>());
  }
  return texts;
}

std::optional<Config> Config::section(std::string_view key) const {
  const json* value = find(key);
  if (value == nullptr || value->empty()) return std::nullopt;
  if (!value->is_object()) fail_on(key, "should be an object");
  Config inner = *this;
  inner.prefix_ += std::string(key) + '.';
  inner.object_ = std::shared_ptr<const json>(object_, value);
  return inner;
}

int64_t Config::size(std::string_view key, std::optional<int64_t> fallback) const {
  const double value = positive(key, fallback);
  if (value >= 0x1p31 || std::trunc(value) != value) fail_on(key, "should be a whole number below 2^31");
  return static_cast<int64_t>(value);
}

double Config::positive(std::string_view key, std::optional<double> fallback) const {
  const std::optional<double> value = has(key) ? number(key) : fallback;
  if (!value) fail_on(key, "is missing");
  if (*value <= 0) fail_on(key, "should be above 0");
  return *value;
}

void Config::require(std::string_view key, bool value) const {
  if (flag(key).value_or(value) != value) refuse(key);
}

void Config::require_one_of(std::string_view key, std::initializer_list<std::string_view> values) const {
  const auto value = text(key);
  if (value && std::find(values.begin(), values.end(), *value) == values.end()) refuse(key);
}

void Config::refuse(std::string_view key) const {
  fail_on(key, "is not implemented, and leaving it out would change the model's answers");
}

void Config::fail_on(std::string_view key, std::string_view problem) const {
  constexpr size_t kLongestValue = 80;
  std::string shown;
  if (const json* value = find(key)) {
    shown = " = " + value->dump(-1, ' ', /*ensure_ascii=*/true);
    if (shown.size() > kLongestValue) shown.replace(kLongestValue, std::string::npos, "...");
  }
  fail("{}: {}{}{} {}", file_, prefix_, key, shown, problem);
}

}  // namespace lamina::huggingface
