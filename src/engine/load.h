#pragma once

#include <optional>

#include "engine/loading/placement.h"
#include "engine/parts.h"
#include "formats/checkpoint.h"
#include "models/trace.h"

namespace lamina {

class Cluster;

inline constexpr size_t kLongestContext = size_t{1} << 24;
inline constexpr size_t kLongestStep = size_t{1} << 16;

struct AdapterFile {
  enum class Kind { lora, control_vector };

  Kind kind = Kind::lora;
  std::filesystem::path path;
  float strength = 1;  // unless a job says otherwise
};

enum class Device { cpu, reference, cuda };

// Where guesses come from. The last two add to lookup in the context.
enum class Drafts { none, lookup, layer, model };

struct ModelOptions {
  std::filesystem::path path;
  std::optional<StorageType> quantize;
  std::vector<AdapterFile> adapters;
  Readout readout;

  size_t context = 0;  // 0: the model's own, cut to what memory holds
  // Of the cache. By default f16, but on the CPU f32 for a model whose attention looks both ways.
  std::optional<StorageType> key_type;
  std::optional<StorageType> value_type;
  size_t weight_bytes = 0;  // 0: all, or what free memory holds. The rest are read from the file as steps need them
  size_t cache_bytes = 0;   // 0: what the context needs and a bounded cache, within free memory
  std::optional<size_t> free_bytes;  // the free memory to plan with, if not what is free now
  std::filesystem::path cache_folder;
  uint64_t cache_folder_bytes = uint64_t{8} << 30;

  Device device = Device::cpu;
  GpuOptions gpus;
  Cluster* cluster = nullptr;  // if given, its ranks share the model
  size_t threads = 0;          // 0: one for each core
  size_t step_tokens = 512;
  size_t most_sequences = 64;  // never more than a step has tokens

  Drafts drafting = Drafts::lookup;
  std::filesystem::path draft_model;
  std::shared_ptr<Mailbox> hidden_states;  // if given, the model is only its prediction layer: see trace_prediction
};

// A model as it would run. Making one reads no weights.
struct Blueprint {
  ModelOptions options;
  Checkpoint checkpoint;
  std::vector<Checkpoint> adapters;
  TracedModel model;          // with the adapters, finalized; `model.context` is the context in force
  size_t traced_context = 0;  // what trace() was given
  MemoryPlan plan;
  Placement placement;
  size_t hidden_width = 0;  // see EngineParts
  std::shared_ptr<const Blueprint> drafter;
  size_t pool_bytes = 0;
  size_t overflow_bytes = 0;    // see EngineParts
  size_t sequence_bytes = 0;    // the most that one sequence of the whole context holds
  size_t longest_sequence = 0;  // the context, or less if the pool cannot hold that much

  const HostShare& host() const { return placement.hosts[Placement::kHost]; }
  bool takes_whole_runs() const { return plan.looks_ahead || plan.has_source; }
  bool wants_all_rows() const { return plan.looks_ahead && model.purpose.pooling == Pooling::none; }

  // The context that was asked for, or else the model's own, whatever memory holds.
  size_t wanted_context() const { return options.context > 0 ? options.context : model.trained_context; }

  std::vector<Checkpoint> sources;  // the model and its adapters as they are stored, if a disk cache has to know them
};

Blueprint make_blueprint(const ModelOptions& options);

// Reads and packs the weights. Only generating text needs the tokenizer.
EngineParts load(const Blueprint& blueprint, std::shared_ptr<const Tokenizer> tokenizer = nullptr);

}  // namespace lamina
