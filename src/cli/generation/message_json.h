#pragma once

#include <nlohmann/json_fwd.hpp>

#include "text/chat/chat_format.h"

// Reading what people write in JSON is strict: a field that we would ignore is an Error.
namespace lamina::cli {

nlohmann::json parse_object(std::string text);
const std::string& text_in(const nlohmann::json& value);

std::vector<Message> messages_from_json(const nlohmann::json& list);
nlohmann::ordered_json messages_to_json(std::span<const Message> messages);

}  // namespace lamina::cli
