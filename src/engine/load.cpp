#include "engine/load.h"

#include <algorithm>
#include <future>

#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"
#include "base/byte_size.h"
#include "base/error.h"
#include "base/free_memory.h"
#include "base/log.h"
#include "engine/identity.h"
#include "graph/passes/passes.h"
#include "memory/footprint.h"

namespace lamina {
namespace {

constexpr size_t kWorkingReserve = size_t{256} << 20;  // for a step's buffers, the tokenizer and the program
constexpr size_t kLeastRoom = size_t{64} << 20;        // even where the weights alone seem to fill the memory
constexpr size_t kCacheBesideContext = size_t{1} << 30;
constexpr size_t kContextGranule = 256;
constexpr size_t kLeastOutputs = 64;

void check(const ModelOptions& options) {
  if (options.context > kLongestContext) {
    fail("a context of {} tokens is past the limit of {}; lower -c", options.context, kLongestContext);
  }
  if (options.step_tokens == 0 || options.step_tokens > kLongestStep) {
    fail("a step holds 1 to {} tokens, not {}", kLongestStep, options.step_tokens);
  }
  if (options.most_sequences == 0) fail("at least one sequence must be allowed to run");
}

// Rows that last for one step take little room, so there is no reason to round them.
StorageType usual_cache_type(const Graph& graph) {
  const bool is_brief =
      std::ranges::any_of(graph.nodes, [](const Node& node) { return node.keeps_state() && node.looks_ahead(); });
  return is_brief ? StorageType::f32 : StorageType::f16;
}

bool takes_whole_runs(const MemoryPlan& plan) { return plan.looks_ahead || plan.has_source; }

bool wants_all_rows(const Blueprint& blueprint) {
  return blueprint.plan.looks_ahead && blueprint.model.purpose.pooling == Pooling::none;
}

// The longest run whose values fit into `budget`. Few of the widest are alive at a time.
size_t longest_whole_run(const Blueprint& blueprint, size_t budget) {
  const Graph& graph = blueprint.model.graph;
  size_t widest = 1;
  for (const Node& node : graph.nodes) widest = std::max(widest, node.rows == Rows::outputs ? 0 : node.width);
  return budget / ((4 * widest + (wants_all_rows(blueprint) ? graph[graph.output].width : 0)) * sizeof(float));
}

std::optional<Token> mask_token(const Blueprint& blueprint) {
  if (blueprint.model.purpose.gives != Gives::masked_tokens) return std::nullopt;
  const std::optional<int64_t> id = blueprint.checkpoint.metadata.integer("tokenizer.ggml.mask_token_id");
  if (!id || static_cast<uint64_t>(*id) >= blueprint.model.vocabulary_size) return std::nullopt;
  return static_cast<Token>(*id);
}

StepLimits step_limits(const Blueprint& blueprint) {
  const ModelOptions& options = blueprint.options;
  const size_t tokens = options.step_tokens + (takes_whole_runs(blueprint.plan) ? blueprint.model.context : 0);
  const size_t outputs = std::min(options.step_tokens, std::max(options.most_sequences, kLeastOutputs));
  return {tokens, wants_all_rows(blueprint) ? tokens : outputs, blueprint.model.context};
}

void trace_into(Blueprint& blueprint, std::span<const Checkpoint> adapters, size_t context) {
  const ModelOptions& options = blueprint.options;
  TracedModel model = trace(blueprint.checkpoint, context, options.readout);
  for (size_t index = 0; index < adapters.size(); ++index) {
    model.graph = options.adapters[index].kind == AdapterFile::Kind::lora
                      ? add_lora(model.graph, adapters[index], model.architecture, index)
                      : add_control_vector(model.graph, adapters[index], index);
  }
  const StorageType usual = usual_cache_type(model.graph);
  const CacheTypes types{options.key_type.value_or(usual), options.value_type.value_or(usual)};
  model.graph = finalize(model.graph, types);
  blueprint.plan = plan_memory(model.graph, types);
  blueprint.model = std::move(model);
}

size_t bytes_of(const Checkpoint& checkpoint) {
  size_t bytes = 0;
  for (const auto& [name, tensor] : checkpoint.tensors) bytes += tensor.bytes();
  return bytes;
}

// What weights and pool may take without crowding the machine.
size_t room_for_model() {
  const size_t free = free_memory() / 10 * 9;
  return free - std::min(kWorkingReserve, free / 4);
}

// Weights that do not fit anyway leave it an eighth.
size_t room_for_pool(const Blueprint& blueprint, size_t room) {
  const size_t weights = blueprint.weight_bytes();
  return std::max(kLeastRoom, weights <= room ? room - weights : room / 8);
}

// A pool that may never fill is no reason to leave weights that fit in the file.
void fit_weights(Blueprint& blueprint, size_t room) {
  const size_t weights = blueprint.weight_bytes();
  if (blueprint.options.weight_bytes > 0 || weights <= room) return;
  blueprint.most_weight_bytes = room - std::min(room, blueprint.pool_bytes);
  warn(
      "of the model's {}, only {} fit into free memory; the rest is read from the file as it is needed, which is "
      "slower",
      byte_size(weights), byte_size(blueprint.most_weight_bytes));
}

size_t fitting_context(const Blueprint& blueprint, size_t room) {
  const size_t budget = blueprint.options.cache_bytes > 0 ? blueprint.options.cache_bytes : room;
  const size_t step = blueprint.options.step_tokens;
  const size_t own = std::min(blueprint.model.context, kLongestContext);
  const size_t most = takes_whole_runs(blueprint.plan) ? std::max(longest_whole_run(blueprint, room / 2), step) : own;
  const size_t fits = longest_sequence(blueprint.plan, budget, step, std::min(own, most));
  if (fits == 0) {
    fail("the shortest sequence needs {} and the pool has {}; raise --cache-mem",
         byte_size(sequence_bytes(blueprint.plan, 1, step)), byte_size(budget));
  }
  return fits == own || fits < kContextGranule ? fits : round_down(fits, kContextGranule);
}

size_t choose_pool_bytes(const Blueprint& blueprint, size_t room) {
  const ModelOptions& options = blueprint.options;
  const size_t sequence = blueprint.sequence_bytes;
  if (options.cache_bytes > 0) return options.cache_bytes;
  if (blueprint.plan.looks_ahead) {  // nothing is cached, so it needs to hold no more than a step does
    return sequence + sequence_bytes(blueprint.plan, options.step_tokens, 1) +
           options.most_sequences * sequence_bytes(blueprint.plan, 1, 1);
  }
  const size_t wanted = std::max(sequence + kCacheBesideContext, options.context == 0 ? room / 2 : 0);
  return std::max(sequence, std::min(wanted, room));
}

}  // namespace

size_t Blueprint::weight_bytes() const { return std::min(bytes_of(checkpoint), most_weight_bytes); }

Blueprint make_blueprint(const ModelOptions& options) {
  check(options);
  Blueprint blueprint{.options = options, .checkpoint = open_checkpoint(options.path)};
  std::vector<Checkpoint> adapters;
  adapters.reserve(options.adapters.size());
  for (const AdapterFile& adapter : options.adapters) adapters.push_back(open_checkpoint(adapter.path));
  if (!options.cache_folder.empty()) {
    blueprint.sources = adapters;
    blueprint.sources.push_back(blueprint.checkpoint);
  }
  if (options.quantize) quantize_lazily(blueprint.checkpoint, *options.quantize);
  trace_into(blueprint, adapters, options.context);
  if (const std::vector<std::string>& unused = blueprint.model.unused_tensors; !unused.empty()) {
    warn("{}: {} has no use for {} of its tensors, such as {}", options.path.string(), blueprint.model.architecture,
         unused.size(), quote(unused.front()));
  }
  if (blueprint.plan.looks_ahead && !options.cache_folder.empty())
    warn("this model reads each text whole and keeps nothing, so --cache-dir has no effect");

  if (options.weight_bytes > 0) blueprint.most_weight_bytes = options.weight_bytes;
  const size_t model_room = room_for_model();
  const size_t room = room_for_pool(blueprint, model_room);
  if (options.context == 0) {
    const size_t fits = fitting_context(blueprint, room);
    if (fits < blueprint.model.context) trace_into(blueprint, adapters, fits);  // RoPE may depend on the context
  } else if (options.context > blueprint.model.trained_context) {
    warn("the context of {} tokens is longer than the {} that the model was trained for; answers may get worse there",
         options.context, blueprint.model.trained_context);
  }
  blueprint.sequence_bytes = sequence_bytes(blueprint.plan, blueprint.model.context, options.step_tokens);
  blueprint.pool_bytes = choose_pool_bytes(blueprint, room);
  blueprint.longest_sequence =
      longest_sequence(blueprint.plan, blueprint.pool_bytes, options.step_tokens, blueprint.model.context);
  if (blueprint.pool_bytes > room) {
    warn("the pool may grow to {}, and only about {} is free for it; lower -c or --cache-mem",
         byte_size(blueprint.pool_bytes), byte_size(room));
  }
  fit_weights(blueprint, model_room);
  return blueprint;
}

EngineParts load(const Blueprint& blueprint, std::shared_ptr<const Tokenizer> tokenizer) {
  const ModelOptions& options = blueprint.options;
  EngineParts parts{.plan = blueprint.plan,
                    .limits = step_limits(blueprint),
                    .step_tokens = options.step_tokens,
                    .vocabulary_size = blueprint.model.vocabulary_size,
                    .output_width = blueprint.model.graph[blueprint.model.graph.output].width,
                    .purpose = blueprint.model.purpose,
                    .tokenizer = std::move(tokenizer),
                    .mask_token = mask_token(blueprint),
                    .trained_context = blueprint.model.trained_context,
                    .context_follows_pool = options.context == 0 && options.cache_bytes > 0,
                    .pool_bytes = blueprint.pool_bytes,
                    .most_sequences = options.most_sequences,
                    .cache_folder = options.cache_folder,
                    .cache_folder_bytes = options.cache_folder_bytes};
  for (const AdapterFile& adapter : options.adapters) parts.strengths.push_back(adapter.strength);

  std::future<std::string> identity;
  if (!options.cache_folder.empty()) identity = std::async(std::launch::async, [&] { return identify(blueprint); });
  parts.backend = options.device == Device::cpu
                      ? make_cpu_backend(blueprint.model.graph, parts.plan, parts.limits,
                                         {.threads = options.threads, .most_weight_bytes = blueprint.most_weight_bytes})
                      : make_reference_backend(blueprint.model.graph, parts.plan);
  if (identity.valid()) parts.identity = identity.get();
  return parts;
}

}  // namespace lamina
