#include "formats/huggingface/tokenizer/fields.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/folder.h"
#include "formats/json_file.h"

namespace lamina::huggingface {

using nlohmann::json;

void with_json(const std::filesystem::path& path, const std::function<void(const json&)>& read) {
  if (!is_present(path)) return;
  const json content = read_json(path);
  within(path.string(), [&] {
    try {
      read(content);
    } catch (const json::exception& error) {
      fail("a setting is missing or of the wrong kind ({}); download the file again", error.what());
    }
  });
}

const json& setting(const json& object, std::string_view key) {
  static const json kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

std::vector<const json*> steps_of(const json& part, std::string_view list) {
  if (part.is_null()) return {};
  if (part.at("type") != "Sequence") return {&part};
  std::vector<const json*> steps;
  for (const json& inner : part.at(list)) {
    for (const json* step : steps_of(inner, list)) steps.push_back(step);
  }
  return steps;
}

int64_t whole_number(const json& value, std::string_view name) {
  if (value.is_number_unsigned() && value.get<uint64_t>() <= INT64_MAX) return value.get<int64_t>();
  fail("{} is {}, and should be a whole number from 0 on; download the file again", name, quote(value.dump()));
}

int64_t checked_id(const json& id, size_t token_count) {
  if (id.is_number_unsigned() && id.get<size_t>() < token_count) return id.get<int64_t>();
  fail("a token has the id {}, but the model has {} tokens; the files are from different models", quote(id.dump()),
       token_count);
}

void refuse_setting(std::string_view name, const json& value) {
  fail("Lamina does not implement {} {}; try a GGUF file of this model", name,
       quote(value.is_string() ? value.get<std::string>() : value.dump()));
}

}  // namespace lamina::huggingface
