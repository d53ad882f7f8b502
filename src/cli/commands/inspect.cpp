#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/byte_size.h"
#include "cli/commands/command.h"
#include "cli/flags/model_flags.h"
#include "cli/io/console.h"

namespace lamina::cli {
namespace {

std::string describe_setting(bool flag) { return flag ? "true" : "false"; }
std::string describe_setting(int64_t integer) { return fmt::to_string(integer); }
std::string describe_setting(double number) { return fmt::format("{:.7g}", number); }
std::string describe_setting(const std::string& text) { return quote(text); }

template <typename Item>
std::string describe_setting(const std::vector<Item>& list) {
  constexpr size_t kMostShown = 5;
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(list.size(), kMostShown); ++i) shown.push_back(describe_setting(list[i]));
  if (list.size() > kMostShown) shown.push_back(fmt::format("... {} in all", list.size()));
  return fmt::format("[{}]", fmt::join(shown, ", "));
}

void print_settings(const Metadata& metadata) {
  print("Settings\n");
  for (const auto& [key, entry] : metadata.entries()) {
    const std::string value = std::visit([](const auto& setting) { return describe_setting(setting); }, entry);
    print(fmt::format("  {:44} {}\n", without_controls(key), value));
  }
}

// Pads the first number in a name, so that blk.2 sorts before blk.10.
std::string sort_key(std::string name) {
  constexpr std::string_view kDigits = "0123456789";
  const size_t start = std::min(name.find_first_of(kDigits), name.size());
  const size_t length = std::min(name.find_first_not_of(kDigits, start), name.size()) - start;
  return name.insert(start, 9 - std::min<size_t>(length, 9), '0');
}

void print_tensors(const Checkpoint& checkpoint) {
  std::multimap<std::string, std::string> lines;
  size_t values = 0;
  size_t bytes = 0;
  for (const auto& [name, tensor] : checkpoint.tensors) {
    lines.emplace(sort_key(name),
                  fmt::format("  {:44} {:6} {:>20} {:>11}\n", without_controls(name), traits_of(tensor.type).name,
                              describe_shape(tensor.shape), byte_size(tensor.bytes())));
    values += tensor.rows() * tensor.columns();
    bytes += tensor.bytes();
  }
  for (const auto& [name, type] : checkpoint.unreadable) {
    lines.emplace(sort_key(name), fmt::format("  {:44} {} (not supported)\n", without_controls(name), type));
  }
  print("\nTensors\n");
  for (const auto& entry : lines) print(entry.second);
  print(fmt::format("  {} tensors, {:.1f} million parameters, {}\n", checkpoint.tensors.size(),
                    static_cast<double>(values) / 1e6, byte_size(bytes)));
}

void print_plan(const Blueprint& blueprint) {
  const auto line = [](std::string_view label, std::string_view text) {
    print(fmt::format("  {:20} {}\n", label, text));
  };
  const MemoryPlan& plan = blueprint.plan;
  if (blueprint.model.purpose.leaves_out_images)
    print("\nThis family also reads images or sound. Lamina runs it on text alone.\n");
  print("\nMemory plan\n");
  line("context",
       fmt::format("{} tokens; the model's own is {}", blueprint.model.context, blueprint.model.trained_context));
  line("keys, values", fmt::format("{}, {}", traits_of(plan.types.keys).name, traits_of(plan.types.values).name));
  for (const PageGroup& group : plan.groups) {
    line(group.reach.describe(), fmt::format("{} layer{}, {} a token", group.layers, group.layers == 1 ? "" : "s",
                                             byte_size(group.page_bytes / kPageTokens)));
  }
  if (plan.state_bytes > 0) line("recurrent state", byte_size(plan.state_bytes) + " a sequence");
  line("one full sequence", byte_size(blueprint.sequence_bytes));
  line("pool", byte_size(blueprint.pool_bytes) + " at most, for all sequences and the cache");
}

class InspectCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("PATH", "The same as -m", [this](const std::string& path) { model_.set_path(path); });
    model_.declare_layout(flags);
  }

  // The file is shown before it is traced: what cannot run is often what needs a look.
  ExitStatus run() override {
    const ModelOptions options = model_.options();
    Checkpoint checkpoint = open_checkpoint(options.path);
    if (options.quantize) quantize_lazily(checkpoint, *options.quantize);
    print_settings(checkpoint.metadata);
    if (checkpoint.tensors.empty() && checkpoint.unreadable.empty()) return ExitStatus::success;
    print_tensors(checkpoint);
    if (checkpoint.metadata.text("general.type").value_or("model") == "model") print_plan(make_blueprint(options));
    return ExitStatus::success;
  }

 private:
  ModelFlags model_;
};

}  // namespace

std::unique_ptr<Command> make_inspect() { return std::make_unique<InspectCommand>(); }

}  // namespace lamina::cli
