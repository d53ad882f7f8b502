#include "formats/metadata.h"

#include <array>
#include <cmath>

#include "base/error.h"

namespace lamina {
namespace {

using Entry = Metadata::Entry;

[[noreturn]] void fail_on_kind(std::string_view key, const Entry& entry, std::string_view wanted) {
  constexpr std::array<std::string_view, std::variant_size_v<Entry>> kKinds = {
      "a flag", "an integer", "a number", "a text", "a list of integers", "a list of numbers", "a list of texts"};
  fail("the setting {} should be {}, but is {}", quote(key), wanted, kKinds[entry.index()]);
}

std::optional<int64_t> whole(double value) {
  if (std::abs(value) < 0x1p63 && std::trunc(value) == value) return static_cast<int64_t>(value);
  return std::nullopt;
}

std::optional<int64_t> as_integer(const Entry& entry) {
  if (const auto* value = std::get_if<int64_t>(&entry)) return *value;
  if (const auto* value = std::get_if<double>(&entry)) return whole(*value);
  return std::nullopt;
}

std::optional<double> as_number(const Entry& entry) {
  if (const auto* value = std::get_if<double>(&entry)) return *value;
  if (const auto* value = std::get_if<int64_t>(&entry)) return static_cast<double>(*value);
  return std::nullopt;
}

std::optional<bool> as_flag(const Entry& entry) {
  if (const auto* value = std::get_if<bool>(&entry)) return *value;
  if (const auto value = as_integer(entry); value == 0 || value == 1) return value == 1;
  return std::nullopt;
}

std::optional<std::string> as_text(const Entry& entry) {
  if (const auto* value = std::get_if<std::string>(&entry)) return *value;
  return std::nullopt;
}

std::optional<std::vector<int64_t>> as_integers(const Entry& entry) {
  if (const auto* values = std::get_if<std::vector<int64_t>>(&entry)) return *values;
  if (const auto* value = std::get_if<bool>(&entry)) return std::vector<int64_t>{*value ? 1 : 0};
  if (const auto value = as_integer(entry)) return std::vector{*value};
  const auto* numbers = std::get_if<std::vector<double>>(&entry);
  if (numbers == nullptr) return std::nullopt;
  std::vector<int64_t> integers;
  for (const double number : *numbers) {
    const auto integer = whole(number);
    if (!integer) return std::nullopt;
    integers.push_back(*integer);
  }
  return integers;
}

std::optional<std::vector<double>> as_numbers(const Entry& entry) {
  if (const auto* values = std::get_if<std::vector<double>>(&entry)) return *values;
  if (const auto* values = std::get_if<std::vector<int64_t>>(&entry)) {
    return std::vector<double>(values->begin(), values->end());
  }
  if (const auto value = as_number(entry)) return std::vector{*value};
  return std::nullopt;
}

template <typename Value>
Value look_up(const Metadata& metadata, std::string_view key, Value (*convert)(const Entry&), std::string_view wanted) {
  const auto found = metadata.entries().find(key);
  if (found == metadata.entries().end()) return {};
  Value value = convert(found->second);
  if (!value) fail_on_kind(key, found->second, wanted);
  return value;
}

}  // namespace

void Metadata::set(std::string key, Entry entry) { entries_.insert_or_assign(std::move(key), std::move(entry)); }

bool Metadata::has(std::string_view key) const { return entries_.contains(key); }

std::optional<bool> Metadata::flag(std::string_view key) const { return look_up(*this, key, as_flag, "a flag"); }

std::optional<int64_t> Metadata::integer(std::string_view key) const {
  return look_up(*this, key, as_integer, "an integer");
}

std::optional<double> Metadata::number(std::string_view key) const {
  return look_up(*this, key, as_number, "a number");
}

std::optional<std::string> Metadata::text(std::string_view key) const { return look_up(*this, key, as_text, "a text"); }

std::optional<std::vector<int64_t>> Metadata::integers(std::string_view key) const {
  return look_up(*this, key, as_integers, "a list of integers");
}

std::optional<std::vector<double>> Metadata::numbers(std::string_view key) const {
  return look_up(*this, key, as_numbers, "a list of numbers");
}

const std::vector<std::string>* Metadata::texts(std::string_view key) const {
  const auto as_texts = +[](const Entry& entry) { return std::get_if<std::vector<std::string>>(&entry); };
  return look_up(*this, key, as_texts, "a list of texts");
}

}  // namespace lamina
