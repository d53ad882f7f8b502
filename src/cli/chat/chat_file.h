#pragma once

#include <filesystem>

#include "text/chat/chat_format.h"

namespace lamina::cli {

// A saved conversation: {"version": 1, "messages": [...]}.
class ChatFile {
 public:
  // An absent or empty file is a new chat. One that is not understood in full is an Error.
  explicit ChatFile(std::filesystem::path path);

  const std::vector<Message>& messages() const { return messages_; }

  // Atomic. It is an Error, and nothing is written, if another program has changed the file meanwhile.
  void save(std::span<const Message> messages);

 private:
  std::string read() const;

  std::filesystem::path path_;
  std::string content_;  // as last read or written
  std::vector<Message> messages_;
};

}  // namespace lamina::cli
