#include <algorithm>
#include <array>
#include <system_error>

#include "base/fault.h"
#include "base/signals.h"
#include "base/streams.h"
#include "cli/commands/on_ranks.h"
#include "cli/flags/help.h"
#include "cli/io/console.h"
#include "cli/suggestions.h"
#include "flags/parser.h"

namespace lamina::cli {
namespace {

std::string overview() {
  std::string text = "Runs language models on this machine.\n\nUsage: lamina COMMAND [FLAGS]\n\nCommands:\n";
  for (const CommandEntry& entry : commands()) text += fmt::format("  {:12}{}\n", entry.name, entry.summary);
  return text +
         "\n`lamina COMMAND --help` lists a command's flags, and `lamina --version` prints the version. To start:\n"
         "  lamina run -hf HuggingFaceTB/SmolLM2-135M-Instruct\n";
}

ExitStatus run_command(const std::string& name, std::span<const std::string> arguments) {
  const CommandEntry* entry = command_named(name);
  if (entry == nullptr) throw UsageError(fmt::format("there is no command {}; see `lamina --help`", quote(name)));

  const std::unique_ptr<Command> command = entry->make();
  Flags flags;
  command->declare(flags);
  try {
    if (parse_arguments(flags, arguments) == Intent::run) return run_on_ranks(*command, LAMINA_VERSION);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}; see `lamina {} --help`", error.what(), name));
  }
  print(fmt::format("{}.\n\nUsage: {}\n{}", entry->summary, describe_usage(name, flags), describe_flags(flags)));
  return ExitStatus::success;
}

ExitStatus dispatch(std::span<const std::string> arguments) {
  const std::string first = arguments.empty() ? "--help" : arguments.front();
  if (first == "help" && arguments.size() > 1) return run_command(arguments[1], std::array{std::string("--help")});
  if (first == "help" || first == "--help" || first == "-h") {
    print(overview());
  } else if (first == "--version") {
    print("lamina " LAMINA_VERSION "\n");
  } else if (first == "--complete") {  // for the scripts of `lamina completion`
    print(suggest(arguments.subspan(1)));
  } else {
    return run_command(first, arguments.subspan(1));
  }
  return ExitStatus::success;
}

ExitStatus run_program(std::span<char*> words) {
  try {
    survive_failed_writes();
    return dispatch(std::vector<std::string>(words.begin(), words.end()));
  } catch (const OutputClosed&) {
    return ExitStatus::output_closed;
  } catch (const UsageError& error) {
    report_error(error.what());
    return ExitStatus::usage;
  } catch (const std::bad_alloc&) {
    report_error("out of memory; try a smaller -c or --cache-mem, --quantize, or a smaller model");
  } catch (const std::system_error& error) {
    const bool is_thread = error.code() == std::errc::resource_unavailable_try_again;
    report_error(is_thread ? "the system refuses another thread; lower -t, or raise its limits on memory and processes"
                           : error.what());
  } catch (const std::runtime_error& error) {
    report_error(error.what());
  } catch (const std::exception& error) {
    report_error(describe_own_fault(error));
  }
  return ExitStatus::failure;
}

}  // namespace
}  // namespace lamina::cli

int main(int count, char** words) {
  return static_cast<int>(lamina::cli::run_program({words + std::min(count, 1), words + count}));
}
