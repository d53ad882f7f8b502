#include <algorithm>

#include "cli/commands/command.h"
#include "cli/io/console.h"
#include "models/registry.h"

namespace lamina::cli {
namespace {

class ModelsCommand : public Command {
 public:
  void declare(Flags& flags) override { flags.add("--markdown", "As a Markdown table", markdown_); }

  ExitStatus run() override {
    std::vector<Architecture> all = architectures();
    std::ranges::sort(all, {}, [](const Architecture& one) { return std::pair(one.kind, one.name); });
    print_row("Kind", "Architecture", "Families");
    if (markdown_) print_row("---", "---", "---");
    for (const Architecture& one : all) {
      print_row(one.kind, markdown_ ? fmt::format("`{}`", one.name) : std::string(one.name),
                fmt::format("{}{}", one.families, one.is_text_only ? " (text only)" : ""));
    }
    return ExitStatus::success;
  }

 private:
  void print_row(std::string_view kind, std::string_view name, std::string_view families) const {
    print(markdown_ ? fmt::format("| {} | {} | {} |\n", kind, name, families)
                    : fmt::format("{:12} {:18} {}\n", kind, name, families));
  }

  bool markdown_ = false;
};

}  // namespace

std::unique_ptr<Command> make_models() { return std::make_unique<ModelsCommand>(); }

}  // namespace lamina::cli
