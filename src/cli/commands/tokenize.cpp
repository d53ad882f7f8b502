#include <fmt/format.h>

#include "base/streams.h"
#include "cli/commands/command.h"
#include "cli/flags/model_flags.h"
#include "cli/io/console.h"
#include "cli/io/files.h"

namespace lamina::cli {
namespace {

class TokenizeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("-p, --prompt TEXT", "The text", [this](const std::string& text) { text_ = text; });
    flags.add_path("-f, --file FILE", "The text, byte for byte (default: standard input)", file_);
    flags.add("--ids", "Print only the ids, as a JSON list", only_ids_);
    flags.add("--no-bos", "Add no opening or closing token", adds_nothing_);
    flags.add("--no-parse-special", "Take the spellings of control tokens as plain text", is_plain_);
    flags.add("--no-escape", "Backslashes are always plain text; llama.cpp needs this flag for that",
              [](const std::string&) {});
    model_.declare_source(flags);
  }

  ExitStatus run() override {
    if (text_ && !file_.empty()) throw UsageError("give the text with either -p or -f");
    if (!text_ && file_.empty() && is_terminal(Standard::input)) throw UsageError("give a text with -p or -f");
    const Checkpoint checkpoint = open_checkpoint(model_.path());
    const Tokenizer tokenizer = within(checkpoint.path.string(), [&] { return Tokenizer(checkpoint.metadata); });
    const std::vector<Token> tokens = tokenizer.encode(text_ ? *text_ : read_exactly(file_.empty() ? "-" : file_),
                                                       {.add_special = !adds_nothing_, .parse_special = !is_plain_});
    if (only_ids_) {
      print(fmt::format("[{}]\n", fmt::join(tokens, ", ")));
    } else {
      for (const Token token : tokens) print(fmt::format("{:6} {}\n", token, quote(tokenizer.piece(token))));
    }
    return ExitStatus::success;
  }

 private:
  ModelFlags model_;
  std::optional<std::string> text_;
  std::string file_;
  bool only_ids_ = false;
  bool adds_nothing_ = false;
  bool is_plain_ = false;
};

}  // namespace

std::unique_ptr<Command> make_tokenize() { return std::make_unique<TokenizeCommand>(); }

}  // namespace lamina::cli
