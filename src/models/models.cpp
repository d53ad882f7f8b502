#include "models/models.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "layers/model.h"

namespace lamina {

// The build lists every `void name(Model& m)` in this folder.
namespace models {
#define LAMINA_ARCHITECTURE(name) void name(Model& m);
#include "architectures.inc"
#undef LAMINA_ARCHITECTURE
}  // namespace models

namespace {

struct Architecture {
  std::string_view name;
  void (*define)(Model&);
};

constexpr std::array kArchitectures{
#define LAMINA_ARCHITECTURE(name) Architecture{#name, models::name},
#include "architectures.inc"
#undef LAMINA_ARCHITECTURE
};

// Files spell some names with '-' or '.', where a function's name has '_'.
const Architecture& architecture_named(const std::string& name) {
  const auto same = [](char spelled, char own) {
    return spelled == own || (own == '_' && (spelled == '-' || spelled == '.'));
  };
  std::string known;
  for (const Architecture& architecture : kArchitectures) {
    if (std::ranges::equal(name, architecture.name, same)) return architecture;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", architecture.name);
  }
  fail("the architecture {} is not supported; these are: {}", quote(name), known);
}

std::string architecture_of(const Metadata& metadata) {
  if (metadata.has("adapter.type")) fail("this is an adapter, not a model; give it to --lora");
  const auto name = metadata.text("general.architecture");
  if (!name) fail("the key general.architecture is missing, so this is no model");
  if (*name == "controlvector") fail("this is a control vector, not a model; give it to --control-vector");
  return *name;
}

size_t rows_of_embedding(const Graph& graph) {
  size_t rows = SIZE_MAX;
  for (const Node& node : graph.nodes) {
    const auto* lookup = node.as<op::Lookup>();
    if (lookup != nullptr && lookup->by == op::Lookup::By::token) rows = std::min(rows, lookup->table.rows());
  }
  return rows;
}

TracedModel run_definition(const Checkpoint& checkpoint, size_t context) {
  Tracing tracing{checkpoint, architecture_of(checkpoint.metadata), context};
  const Architecture& architecture = architecture_named(tracing.architecture);
  Model model(tracing);
  if (!model.flag("attention.causal", true)) model.refuse("attention.causal", "attention both ways is not supported");
  const size_t trained_context = model.count("context_length");
  if (trained_context == 0) model.refuse("context_length", "a model needs room for at least one token");
  if (context == 0) tracing.context = trained_context;
  architecture.define(model);

  TracedModel traced{std::move(tracing.graph), tracing.architecture, 0, tracing.context, trained_context};
  traced.vocabulary_size = rows_of_embedding(traced.graph);
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (!tracing.bound.contains(name)) traced.unused_tensors.push_back(name);
  }
  const std::string next_block = fmt::format("blk.{}.", model.count("block_count"));
  if (const auto next = checkpoint.tensors.lower_bound(next_block);
      next != checkpoint.tensors.end() && next->first.starts_with(next_block)) {
    model.refuse("block_count", fmt::format("it leaves out the block of tensor {}", quote(next->first)));
  }
  return traced;
}

}  // namespace

TracedModel trace(const Checkpoint& checkpoint, size_t context) {
  return within(checkpoint.path.string(), [&] { return run_definition(checkpoint, context); });
}

std::vector<std::string_view> architectures() {
  std::vector<std::string_view> names(kArchitectures.size());
  std::ranges::transform(kArchitectures, names.begin(), &Architecture::name);
  return names;
}

}  // namespace lamina
