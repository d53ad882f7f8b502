#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <vector>

// Reading the JSON of a tokenizer's files.
namespace lamina::huggingface {

// Gives `read` the file's content, if there is such a file. Errors name the file, and so do those of the JSON library.
void with_json(const std::filesystem::path& path, const std::function<void(const nlohmann::json&)>& read);

// Null if `object` lacks it.
const nlohmann::json& setting(const nlohmann::json& object, std::string_view key);

// The steps of a part of tokenizer.json, with every Sequence opened. `list` is a Sequence's key for its steps.
std::vector<const nlohmann::json*> steps_of(const nlohmann::json& part, std::string_view list);

// The JSON library would convert any number, and 1e39 has no defined conversion.
int64_t whole_number(const nlohmann::json& value, std::string_view name);

// An Error unless `id` is below `token_count`.
int64_t checked_id(const nlohmann::json& id, size_t token_count);

[[noreturn]] void refuse_setting(std::string_view name, const nlohmann::json& value);

}  // namespace lamina::huggingface
