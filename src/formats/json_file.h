#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace lamina {

inline constexpr int kDeepestJson = 64;

// JSON as Python writes it: `Infinity` becomes a number too large for a float. An Error names the file.
nlohmann::json read_json(const std::filesystem::path& path);
nlohmann::json parse_json(std::string text);

}  // namespace lamina
