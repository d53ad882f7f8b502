#include "text/chat/chat_format.h"

#include <algorithm>

#include "base/error.h"
#include "text/chat/conversation.h"
#include "text/chat/markers.h"
#include "text/jinja/template.h"

namespace lamina {
namespace {

constexpr std::string_view kPlace = "the chat template";

struct Variant {
  Variant(std::string_view source, const jinja::Dict& token_variables, const Tokenizer& tokenizer)
      : source(source),
        format(within(kPlace, [&] { return jinja::Template(source); })),
        turn_markers(chat::turn_markers(format, token_variables, tokenizer)) {}

  std::string source;
  jinja::Template format;
  std::vector<std::string> turn_markers;
};

// The token that the vocabulary wants in front of every text, if any.
std::optional<Token> opening_token(const Tokenizer& tokenizer) {
  const std::vector<Token> tokens = tokenizer.encode("a", {.add_special = true});
  return !tokens.empty() && tokens.front() == tokenizer.begin_token() ? tokenizer.begin_token() : std::nullopt;
}

void locate_messages(Prompt& prompt, const jinja::Text& text, size_t message_count, std::span<const size_t> ends) {
  std::vector<ByteRange> extents(message_count);
  for (const jinja::Span& span : text.spans()) {
    if (std::cmp_greater_equal(span.origin, message_count)) continue;
    ByteRange& extent = extents[span.origin];
    extent = {extent.end == 0 ? span.begin : extent.begin, span.end};
  }
  const auto tokens_before = [&](size_t offset) -> size_t {
    return std::ranges::upper_bound(ends, offset) - ends.begin();
  };
  std::vector<size_t>& boundaries = prompt.boundaries;
  prompt.starts.resize(message_count);
  for (size_t index = 0; index < message_count; ++index) {
    if (extents[index].end == 0) continue;
    prompt.starts[index] = tokens_before(extents[index].begin);
    boundaries.insert(boundaries.end(), {tokens_before(extents[index].begin), tokens_before(extents[index].end)});
  }
  std::erase(boundaries, size_t{0});
  std::ranges::sort(boundaries);
  boundaries.erase(std::unique(boundaries.begin(), boundaries.end()), boundaries.end());
}

}  // namespace

std::optional<std::string> find_chat_template(const Metadata& metadata, std::string_view variant) {
  std::optional<std::string> source = metadata.text(fmt::format("tokenizer.chat_template.{}", variant));
  if (!source && variant == "default") source = metadata.text("tokenizer.chat_template");
  return source && !source->empty() ? source : std::nullopt;
}

struct ChatFormat::Parts {
  const Tokenizer& tokenizer;
  std::optional<Token> opening;
  jinja::Dict token_variables;
  Variant usual;
  std::optional<Variant> tool_use;

  Prompt prompt(const jinja::List& messages, const ChatOptions& options) const {
    const jinja::Dict variables = chat::all_variables(token_variables, messages, options);
    const Variant& variant = tool_use && variables.find("tools")->truthy() ? *tool_use : usual;
    const jinja::Text text =
        chat::with_reply(within(kPlace, [&] { return variant.format.render(variables); }), options.reply);

    const std::vector<ByteRange> plain = chat::plain_ranges(text, messages, variant.turn_markers);
    auto [tokens, ends] = tokenizer.encode_with_offsets(text.view(), {.plain = plain});
    // Not through add_special, which would also close the text.
    if (opening && (tokens.empty() || tokens.front() != *opening)) {
      tokens.insert(tokens.begin(), *opening);
      ends.insert(ends.begin(), 0);
    }
    Prompt located{.tokens = std::move(tokens), .text = std::string(text.view())};
    locate_messages(located, text, messages.size(), ends);
    return located;
  }
};

ChatFormat::ChatFormat(const Metadata& metadata, const Tokenizer& tokenizer, std::optional<std::string_view> source) {
  const std::optional<std::string> usual = source ? std::string(*source) : find_chat_template(metadata);
  if (!usual) fail("the model has no chat template; give it one, or let it complete raw text");
  const jinja::Dict tokens = chat::token_variables(metadata, tokenizer);
  Parts parts{tokenizer, opening_token(tokenizer), tokens, Variant(*usual, tokens, tokenizer)};
  if (const auto tool_use = find_chat_template(metadata, "tool_use"); tool_use && !source) {
    within("tool_use", [&] { parts.tool_use.emplace(*tool_use, tokens, tokenizer); });
  }
  parts_ = std::make_unique<const Parts>(std::move(parts));
}

ChatFormat::ChatFormat(ChatFormat&&) noexcept = default;
ChatFormat::~ChatFormat() = default;

Prompt ChatFormat::prompt(std::span<const Message> messages, const ChatOptions& options) const {
  return parts_->prompt(chat::to_values(messages), options);
}

Prompt ChatFormat::prompt_from_json(const nlohmann::ordered_json& messages, const ChatOptions& options) const {
  return parts_->prompt(chat::json_to_values(messages, options.own_prefix), options);
}

std::string_view ChatFormat::source(bool with_tools) const {
  return (with_tools && parts_->tool_use ? *parts_->tool_use : parts_->usual).source;
}

}  // namespace lamina
