#include "cli/commands/command.h"
#include "cli/io/console.h"
#include "cli/io/download_progress.h"
#include "formats/hub/hub.h"

namespace lamina::cli {
namespace {

class PullCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add_path("OWNER/NAME[:QUANT]", "The model; QUANT picks among a repository's GGUF files", operand_);
    flags.add_path("-hf, --hf-repo OWNER/NAME[:QUANT]", "The same", repository_);
  }

  ExitStatus run() override {
    if (operand_.empty() == repository_.empty()) throw UsageError("name one model, as OWNER/NAME");
    DownloadProgress progress;
    print(hub::pull(operand_.empty() ? repository_ : operand_, std::ref(progress)).string() + '\n');
    return ExitStatus::success;
  }

 private:
  std::string operand_;
  std::string repository_;
};

}  // namespace

std::unique_ptr<Command> make_pull() { return std::make_unique<PullCommand>(); }

}  // namespace lamina::cli
