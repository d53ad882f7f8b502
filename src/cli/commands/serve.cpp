#include "base/file.h"
#include "cli/commands/command.h"
#include "cli/flags/model_flags.h"
#include "cli/generation/generation_flags.h"
#include "cli/io/console.h"
#include "cli/serving/server_flags.h"
#include "server/server.h"

namespace lamina::cli {
namespace {

class ServeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    model_.declare_caching(flags);
    server_.declare(flags);
    generation_.declare(flags);
  }

  ExitStatus run() override {
    server::Settings settings = server_.settings(model_);
    if (!generation_.template_file().empty()) settings.model.chat_template = read_text(generation_.template_file());
    settings.model.defaults_for = [this](const Metadata& metadata) {
      const ReplySettings defaults = generation_.settings_for(metadata);
      return server::Defaults{{.sampling = defaults.sampling, .max_tokens = defaults.max_tokens},
                              defaults.seed.has_value()};
    };
    server::serve(std::move(settings), note);
    return ExitStatus::success;
  }

 private:
  ModelFlags model_;
  ServerFlags server_;
  GenerationFlags generation_;
};

}  // namespace

std::unique_ptr<Command> make_serve() { return std::make_unique<ServeCommand>(); }

}  // namespace lamina::cli
