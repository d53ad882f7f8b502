#include "cli/chat/dialogue.h"

#include <array>

#include "base/signals.h"
#include "cli/chat/line_editor.h"
#include "cli/io/console.h"

namespace lamina::cli {
namespace {

constexpr std::array kChatHelp = {
    "/regenerate  answer the last message again",
    "/undo        take back the last message and its reply",
    "/clear       start again, with the same system prompt",
    "/exit        leave, as Ctrl-D does",
    "Ctrl-C stops a reply. For several lines, end each but the last with \\, or paste them.",
};

// A slash and one word. Anything else, such as "/etc/hosts is what?", is a message.
bool is_command(std::string_view entry) {
  return entry.starts_with('/') && entry.find_first_of(" \n/", 1) == std::string_view::npos;
}

void obey(Chat& chat, std::string_view command) {
  if (command == "/regenerate") {
    chat.regenerate();
  } else if (command == "/undo") {
    chat.undo();
    note("[the last turn is taken back]");
  } else if (command == "/clear") {
    chat.clear();
    note("[the chat starts again]");
  } else if (command == "/help") {
    for (const char* line : kChatHelp) note(line);
  } else {
    fail("there is no command {}; see /help", quote(command));
  }
}

}  // namespace

void converse(Chat& chat) {
  const InterruptWatch between_turns;
  LineEditor editor;
  note("[/help lists the commands; Ctrl-D leaves]");
  while (true) {
    note("");
    const auto [kind, text] = editor.read();
    const std::string_view trimmed = std::string_view(text).substr(0, text.find_last_not_of(" \t\n") + 1);
    if (kind == LineEditor::Entry::Kind::end || trimmed == "/exit") return;
    if (kind == LineEditor::Entry::Kind::interrupted) note("[Ctrl-D or /exit leaves]");
    try {
      if (is_command(trimmed)) {
        obey(chat, trimmed);
      } else if (!trimmed.empty()) {
        chat.say(text);
      }
    } catch (const Error& error) {
      report_error(error.what());
    }
  }
}

}  // namespace lamina::cli
