#pragma once

#include <limits>

#include "text/chat/chat_format.h"
#include "text/jinja/value.h"

// A conversation as a template's variables. The origin of a message's strings is its index.
namespace lamina::chat {

inline constexpr jinja::Origin kToolsAndVariables = std::numeric_limits<jinja::Origin>::max();
inline constexpr jinja::Origin kBegunReply = kToolsAndVariables - 1;

jinja::List to_values(std::span<const Message> messages);
jinja::List json_to_values(const nlohmann::ordered_json& messages, size_t own_prefix);
jinja::Text with_reply(const jinja::Text& prompt, std::span<const ReplyPart> reply);
bool is_assistant(const jinja::Value& message);

// `bos_token` and its like.
jinja::Dict token_variables(const Metadata& metadata, const Tokenizer& tokenizer);
jinja::Dict all_variables(const jinja::Dict& tokens, const jinja::List& messages, const ChatOptions& options);

}  // namespace lamina::chat
