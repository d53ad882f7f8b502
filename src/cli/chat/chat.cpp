#include "cli/chat/chat.h"

#include <algorithm>

#include "cli/io/files.h"

namespace lamina::cli {
namespace {

bool is_question(const Message& message) { return message.role == "user"; }

}  // namespace

Chat::Chat(Engine& engine, Prompter& prompter, Start start)
    : engine_(engine),
      prompter_(prompter),
      messages_(std::move(start.messages)),
      file_(std::move(start.file)),
      is_raw_(start.is_raw) {
  if (file_ && file_->messages().empty()) file_->save({});  // a path that cannot be written fails before the first turn
}

Reply Chat::say(std::string text) {
  within("the prompt", [&] { require_utf8(text); });
  std::vector<Message> messages = messages_;
  messages.push_back({.role = "user", .content = std::move(text)});
  return answer(std::move(messages), prompter_.settings());
}

void Chat::regenerate() {
  ReplySettings settings = prompter_.settings();
  if (settings.seed) *settings.seed += ++regenerations_;  // or the same reply would come again
  answer({messages_.cbegin(), last_question() + 1}, settings);
}

void Chat::undo() { replace({messages_.cbegin(), last_question()}); }

void Chat::clear() { replace({messages_.begin(), std::find_if(messages_.begin(), messages_.end(), is_question)}); }

Reply Chat::answer(std::vector<Message> messages, const ReplySettings& settings) {
  Reply reply = stream_reply(
      engine_, is_raw_ ? prompter_.completion(messages.back().content, settings) : prompter_.reply(messages, settings));
  const bool is_broken_off = reply.interrupted || reply.failure != nullptr;
  if (is_broken_off ? !reply.text.empty() : reply.tokens > 0) {
    messages.push_back({.role = "assistant", .content = reply.text});
    replace(std::move(messages));
  }
  if (reply.failure) std::rethrow_exception(reply.failure);
  return reply;
}

void Chat::replace(std::vector<Message> messages) {
  messages_ = std::move(messages);
  if (file_) file_->save(messages_);
}

std::vector<Message>::const_iterator Chat::last_question() const {
  const auto found = std::find_if(messages_.rbegin(), messages_.rend(), is_question);
  if (found == messages_.rend()) fail("there is no turn to go back to");
  return found.base() - 1;
}

}  // namespace lamina::cli
