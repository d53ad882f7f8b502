#include "models/trace.h"

#include <algorithm>

#include "base/error.h"
#include "layers/readout.h"
#include "models/registry.h"

namespace lamina {
namespace {

// What a model may write, it must be able to read.
size_t rows_of_embedding(const Graph& graph, Gives gives) {
  const size_t written = gives == Gives::next_tokens || gives == Gives::masked_tokens ? graph[graph.output].width : 0;
  size_t rows = SIZE_MAX;
  for (const Node& node : graph.nodes) {
    const auto* lookup = node.as<op::Lookup>();
    if (lookup == nullptr || lookup->by != op::Lookup::By::token) continue;
    rows = std::min(rows, lookup->table.rows());
    if (rows < written) {
      fail("tensor {} has rows for {} of the model's {} tokens; convert it again", lookup->table.name, rows, written);
    }
  }
  return rows;
}

std::shared_ptr<const Metadata> settings_without_tokenizer(const Metadata& metadata) {
  auto settings = std::make_shared<Metadata>();
  for (const auto& [key, entry] : metadata.entries()) {
    if (!key.starts_with("tokenizer.")) settings->set(key, entry);
  }
  return settings;
}

// The key can turn a decoder into an encoder, but not the other way.
void honour_causal(const Model& model) {
  const bool looks_ahead = model.looks_ahead();
  if (model.purpose().first_token || model.flag("attention.causal", !looks_ahead) != looks_ahead) return;
  if (looks_ahead) model.refuse("attention.causal", "this architecture always looks both ways");
  model.look_both_ways();
}

TracedModel run_definition(const Checkpoint& checkpoint, size_t context, Readout readout,
                           std::shared_ptr<Mailbox> hidden_states) {
  Tracing tracing{.checkpoint = checkpoint,
                  .architecture = architecture_of(checkpoint.metadata),
                  .context = context,
                  .hidden_states = std::move(hidden_states)};
  const Definition define = definition_of(tracing.architecture);
  Model model(tracing);
  size_t trained_context = model.count("context_length");
  if (trained_context == 0) model.refuse("context_length", "a model needs room for at least one token");
  if (context == 0) tracing.context = trained_context;
  define(model);
  honour_causal(model);
  read_out(model, readout);
  if (tracing.purpose.first_token) {  // the source and the reply share a sequence, and each may have the stated length
    trained_context *= 2;
    if (context == 0) tracing.context = trained_context;
  }

  TracedModel traced{std::move(tracing.graph), tracing.architecture, 0, tracing.context, trained_context};
  traced.graph.settings = settings_without_tokenizer(checkpoint.metadata);
  traced.purpose = tracing.purpose;
  traced.vocabulary_size = rows_of_embedding(traced.graph, traced.purpose.gives);
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (!tracing.bound.contains(name)) traced.unused_tensors.push_back(name);
  }
  return traced;
}

}  // namespace

std::string architecture_of(const Metadata& metadata) {
  if (metadata.has("adapter.type")) fail("this is an adapter, not a model; give it to --lora");
  const auto name = metadata.text("general.architecture");
  if (!name) fail("the key general.architecture is missing, so this is no model");
  if (*name == "controlvector") fail("this is a control vector, not a model; give it to --control-vector");
  return *name;
}

TracedModel trace(const Checkpoint& checkpoint, size_t context, Readout readout,
                  std::shared_ptr<Mailbox> hidden_states) {
  return within(checkpoint.path.string(), [&] { return run_definition(checkpoint, context, readout, hidden_states); });
}

}  // namespace lamina
