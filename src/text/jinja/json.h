#pragma once

#include <nlohmann/json_fwd.hpp>

#include "text/jinja/value.h"

namespace lamina::jinja {

// Every string in the result has the given origin, and so has every key. Integers past 64 bits become floats.
Value from_json(const nlohmann::ordered_json& json, Origin origin = kNoOrigin, const Limits& limits = {});
Value parse_json(std::string_view text, Origin origin = kNoOrigin, const Limits& limits = {});

// The items of a JSON array, each with its index as the origin.
List from_json_list(const nlohmann::ordered_json& json, const Limits& limits = {});

}  // namespace lamina::jinja
