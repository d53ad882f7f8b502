#pragma once

#include <string>
#include <string_view>

namespace lamina::cli {

// Shows on a terminal a text whose end still changes. Whole lines are printed for good. The rest is drawn below them,
// in rows that neither wrap nor outgrow the screen, so that it can always be erased.
class DraftView {
 public:
  // Whether standard output is a terminal that can do this.
  static bool is_possible();

  // Text that will not change. It appears with the next call of the others.
  void append(std::string_view text) { unprinted_ += text; }
  // `draft` follows that text, in place of the last one.
  void show(std::string_view draft);
  // Erases the draft and prints what is left of the text.
  void finish();

 private:
  void erase();

  std::string unprinted_;
  bool is_drawn_ = false;
};

}  // namespace lamina::cli
