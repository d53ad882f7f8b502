#pragma once

#include "formats/checkpoint.h"
#include "formats/huggingface/config.h"
#include "formats/huggingface/transforms.h"

namespace lamina::huggingface {

class Importer;

// The tensors of one layer, under their names within it.
struct Layer {
  Importer& importer;
  std::string source_prefix;
  std::string target_prefix;

  void rename(std::string_view source, std::string_view target, const Transform& transform = {}) const;
};

// What a family's function builds its GGUF view with. Tensors that it does not name are left out.
class Importer {
 public:
  Importer(Config config, Checkpoint weights, std::string architecture, bool is_for_embeddings = false);

  const Config& config() const { return config_; }
  // Then the model needs no head, and no decoder.
  bool is_for_embeddings() const { return is_for_embeddings_; }
  // In place of the family's usual one, before any key is set.
  void choose_architecture(std::string architecture);

  // `key` goes under the architecture's name.
  void set(std::string_view key, Metadata::Entry entry);
  void add(Tensor tensor);

  // Names may begin with `prefix`, as a model with a head saves them, or not, as the bare model does.
  void allow_prefix(std::string prefix) { prefix_ = std::move(prefix); }

  bool has(std::string_view module) const;
  // Whether there is an lm_head that is no copy of the `embedding`.
  bool has_own_head(std::string_view embedding) const;

  // Takes over a module: its `.weight`, and its `.bias` if it has one.
  void rename(std::string_view source, std::string_view target, const Transform& transform = {});

  // Takes over token_embd, and lm_head as output unless the two are tied.
  void embeddings(std::string_view source, bool tied_by_default);

  // Sets `count_key`. Layer i renames from `source`.i to `target`.i.
  std::vector<Layer> layers(std::string_view source, int64_t count, std::string_view target = "blk",
                            std::string_view count_key = "block_count");

  Checkpoint finish() && { return std::move(result_); }

 private:
  const Tensor* find(const std::string& name) const;

  Config config_;
  Checkpoint weights_;
  std::string architecture_;
  bool is_for_embeddings_;
  std::string prefix_;
  Checkpoint result_;
};

}  // namespace lamina::huggingface
