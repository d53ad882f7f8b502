#pragma once

#include <cstdio>
#include <cwchar>
#include <memory>
#include <string>

struct editline;
struct history;

namespace lamina::cli {

// Reads from the terminal with libedit: UTF-8, Emacs keys, and a history that is never written to disk.
class LineEditor {
 public:
  struct Entry {
    enum class Kind { text, interrupted, end };

    Kind kind;
    std::string text;
  };

  LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  // An entry has several lines if they are pasted together, or if each but the last ends with a backslash.
  Entry read();

 private:
  Entry read_line(const char* prompt);

  // For libedit to call.
  static LineEditor& owner_of(editline* editor);
  static const char* current_prompt(editline* editor);
  static unsigned char abandon_line(editline* editor, wint_t key);

  std::FILE* screen_;
  const char* prompt_ = "";
  bool is_abandoned_ = false;
  std::unique_ptr<struct history, void (*)(struct history*)> history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;
};

}  // namespace lamina::cli
