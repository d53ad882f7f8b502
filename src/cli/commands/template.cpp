#include "text/jinja/template.h"

#include "base/file.h"
#include "cli/commands/command.h"
#include "cli/io/console.h"

namespace lamina::cli {
namespace {

class TemplateCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add_path("--template FILE", "The Jinja source", source_).required = true;
    flags.add_path("--variables FILE", "A JSON object of variables, such as `messages`", variables_);
  }

  ExitStatus run() override {
    const std::string source = read_text(source_);
    const std::string variables = variables_.empty() ? "{}" : read_text(variables_);
    const std::string files = variables_.empty() ? source_ : fmt::format("{} with {}", source_, variables_);
    print(within(files, [&] { return jinja::render(source, variables); }));
    return ExitStatus::success;
  }

 private:
  std::string source_;
  std::string variables_;
};

}  // namespace

std::unique_ptr<Command> make_template() { return std::make_unique<TemplateCommand>(); }

}  // namespace lamina::cli
