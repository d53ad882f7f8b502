#include "text/replies/protocol.h"

#include "base/error.h"

namespace lamina::replies {

struct Protocol::Parts {
  const Tokenizer& tokenizer;
  ChatFormat format;
};

Protocol::Protocol(const Metadata& metadata, const Tokenizer& tokenizer, Vocabulary,
                   std::optional<std::string_view> source)
    : parts_(std::make_unique<Parts>(Parts{tokenizer, ChatFormat(metadata, tokenizer, source)})) {}
Protocol::Protocol(Protocol&&) noexcept = default;
Protocol::~Protocol() = default;

Turn Protocol::ask(const Question& question) const {
  if (!question.tools.empty() || question.schema || question.gbnf || question.continues || question.thinks) {
    fail("tools, formats, thinking and replies that are begun are not supported");
  }
  return {.prompt = parts_->format.prompt_from_json(question.messages, {.variables = &question.variables}),
          .new_reader = [this, stop = question.stop] { return plain_reader(parts_->tokenizer, stop, true); }};
}

bool Protocol::can_think() const { return false; }

}  // namespace lamina::replies
