#include "engine/load.h"
#include "engine/retrieval/embedder.h"
#include "engine/retrieval/ranker.h"
#include "formats/safetensors/safetensors.h"
#include "fuzz/files.h"
#include "fuzz/targets/tokenizers.h"
#include "support/jobs.h"

namespace lamina::fuzz {
namespace {

ModelOptions small_options(std::filesystem::path path) {
  return {.path = std::move(path), .cache_bytes = 16 << 20, .free_bytes = 256 << 20, .threads = 1, .step_tokens = 4};
}

Job job_for(const Blueprint& blueprint, const Tokenizer* tokenizer) {
  const Purpose& purpose = blueprint.model.purpose;
  if (tokenizer != nullptr && purpose.gives == Gives::scores)
    return Ranker(blueprint, *tokenizer).job("a", "b ab", true);
  if (tokenizer != nullptr && purpose.gives == Gives::embeddings) {
    return Embedder(blueprint, *tokenizer).job("b ab", {.truncate = true});
  }
  const std::vector<Token> tokens{0, 1, 0, static_cast<Token>(blueprint.model.vocabulary_size - 1), 1, 2};
  if (purpose.pooling != Pooling::none) return EmbedJob{.tokens = tokens, .second_segment = 3};
  if (purpose.gives != Gives::next_tokens && (purpose.gives != Gives::masked_tokens || tokenizer == nullptr)) {
    return EvaluateJob{.tokens = tokens};
  }
  // The last id is the one that a table is likeliest to lack.
  const Graph& graph = blueprint.model.graph;
  const auto last = static_cast<Token>(graph[graph.output].width - blueprint.hidden_width - 1);
  const size_t length = blueprint.hidden_width > 0 ? 4 : 2;  // with room for a prediction layer's draft
  return GenerateJob{.prompt = tokens, .sampling = {.biases = {{last, 1e6}}}, .max_tokens = length};
}

void load_and_run(const ModelOptions& options) {
  const Blueprint blueprint = make_blueprint(options);
  const Metadata& metadata = blueprint.checkpoint.metadata;
  std::shared_ptr<const Tokenizer> tokenizer;
  if (metadata.has("tokenizer.ggml.model")) {
    use_tokenizer(metadata, "a cab");
    tokenizer = std::make_shared<const Tokenizer>(metadata);
  }
  Scheduler scheduler(load(blueprint, tokenizer));
  const event::Finished end = complete(scheduler, job_for(blueprint, tokenizer.get())).finished();
  if (end.reason != event::Finished::Reason::error) return;
  const bool has_reason = end.blame == event::Finished::Blame::job || end.error.find("damaged") != std::string::npos;
  require(has_reason, "only its weights stop a model that has loaded: " + end.error);
  throw Error(end.error);
}

void read_options(const Json& flags, ModelOptions& options) {
  const auto count = [&](const char* name, size_t usual) {
    return flags.contains(name) && flags[name].is_number_unsigned() ? flags[name].get<size_t>() : usual;
  };
  options.context = count("context", 0) % 300;
  options.weight_bytes = count("weight_bytes", 0);
  options.key_type = options.value_type = storage_type_named(flags.value("kv_type", ""));
  options.readout.kind = static_cast<Readout::Kind>(count("readout", 0) % 3);
  if (flags.value("drafts_by_layer", false)) options.drafting = Drafts::layer;
}

}  // namespace

void gguf_file(const Input& input) {
  const ScratchFolder folder;
  load_and_run(small_options(folder.write("model.gguf", input.text)));
}

// See gguf_of. Its members "lora" and "control" describe adapters in the same way, and "flags" says how to load it.
void described_model(const Input& input) {
  const ScratchFolder folder;
  ModelOptions options = small_options(folder.write("model.gguf", gguf_of(input.json)));
  described([&] { read_options(input.json.value("flags", Json::object()), options); });
  for (const auto& [name, kind] :
       {std::pair{"lora", AdapterFile::Kind::lora}, {"control", AdapterFile::Kind::control_vector}}) {
    if (input.json.contains(name)) options.adapters.push_back({kind, folder.write(name, gguf_of(input.json[name]))});
  }
  load_and_run(options);
}

void safetensors_file(const Input& input) {
  const ScratchFolder folder;
  const safetensors::Archive archive = safetensors::open(folder.write("model.safetensors", input.text));
  for (const auto& [name, tensor] : archive.tensors) {
    require(tensor.bytes() <= input.text.size(), "a tensor lies within its file");
    tensor.floats();
  }
}

// See write_files. The subfolder "adapter" is PEFT's.
void described_folder(const Input& input) {
  const ScratchFolder folder;
  write_files(input.json, folder);
  ModelOptions options = small_options(folder.path());
  if (exists(folder.path() / "modules.json")) options.readout.kind = Readout::Kind::embeddings;
  if (exists(folder.path() / "adapter")) options.adapters.push_back({.path = folder.path() / "adapter"});
  load_and_run(options);
}

}  // namespace lamina::fuzz
