#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/batch/lines.h"

namespace lamina::cli {

// The text of a line that is UTF-8 and within the limit.
std::string text_of_line(Line line);
// The same for a line of JSON Lines.
nlohmann::json fields_of_line(Line line);

// Each removes the field. An absent one is null, and an absent "id" is empty; any other id is given as JSON.
nlohmann::json take_field(nlohmann::json& fields, const char* name);
std::string take_id(nlohmann::json& fields);

}  // namespace lamina::cli
