#pragma once

#include "cli/chat/chat_file.h"
#include "cli/generation/prompter.h"
#include "cli/generation/streaming.h"

namespace lamina::cli {

// A conversation whose replies are printed. A turn that fails or is interrupted keeps what there is of its reply. With
// nothing to keep, the conversation stays as it was.
class Chat {
 public:
  struct Start {
    std::vector<Message> messages;
    std::optional<ChatFile> file;  // gets every change
    bool is_raw = false;           // each of the user's texts is continued, on its own and without a template
  };

  Chat(Engine& engine, Prompter& prompter, Start start);

  Reply say(std::string text);
  void regenerate();
  void undo();
  void clear();  // all but the system prompt

 private:
  Reply answer(std::vector<Message> messages, const ReplySettings& settings);
  void replace(std::vector<Message> messages);
  std::vector<Message>::const_iterator last_question() const;

  Engine& engine_;
  Prompter& prompter_;
  std::vector<Message> messages_;
  std::optional<ChatFile> file_;
  bool is_raw_;
  size_t regenerations_ = 0;
};

}  // namespace lamina::cli
