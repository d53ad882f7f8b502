#include "formats/huggingface/importer.h"

#include <algorithm>

#include "base/error.h"

namespace lamina::huggingface {
namespace {

// A head that was trained apart from the embedding differs from it in every row.
bool starts_alike(const Tensor& first, const Tensor& second) {
  if (first.shape != second.shape) return false;
  std::vector<float> first_values(first.columns() * std::min<size_t>(first.rows(), 16));
  std::vector<float> second_values(first_values.size());
  first.read_floats(0, first_values);
  second.read_floats(0, second_values);
  return first_values == second_values;
}

}  // namespace

void Layer::rename(std::string_view source, std::string_view target, const Transform& transform) const {
  importer.rename(source_prefix + std::string(source), target_prefix + std::string(target), transform);
}

Importer::Importer(Config config, Checkpoint weights, std::string architecture, bool is_for_embeddings)
    : config_(std::move(config)), weights_(std::move(weights)), is_for_embeddings_(is_for_embeddings) {
  choose_architecture(std::move(architecture));
}

void Importer::choose_architecture(std::string architecture) {
  architecture_ = std::move(architecture);
  result_.metadata.set("general.architecture", architecture_);
}

void Importer::set(std::string_view key, Metadata::Entry entry) {
  result_.metadata.set(fmt::format("{}.{}", architecture_, key), std::move(entry));
}

void Importer::add(Tensor tensor) {
  const std::string name = tensor.name;
  result_.tensors.insert_or_assign(name, std::move(tensor));
}

const Tensor* Importer::find(const std::string& name) const {
  return within(weights_.path.string(), [&] {
    const Tensor* tensor = weights_.find(weights_.holds(name) ? name : prefix_ + name);
    if (tensor != nullptr && tensor->bytes() == 0) fail("the tensor {} is empty; the file is damaged", quote(name));
    return tensor;
  });
}

bool Importer::has(std::string_view module) const { return find(fmt::format("{}.weight", module)) != nullptr; }

bool Importer::has_own_head(std::string_view embedding) const {
  const Tensor* table = find(fmt::format("{}.weight", embedding));
  const Tensor* head = find("lm_head.weight");
  return head != nullptr && table != nullptr && !starts_alike(*table, *head);
}

void Importer::rename(std::string_view source, std::string_view target, const Transform& transform) {
  for (const std::string_view part : {"weight", "bias"}) {
    const std::string name = fmt::format("{}.{}", source, part);
    const Tensor* found = find(name);
    // The first BERT checkpoints kept TensorFlow's names for the parts of a norm.
    if (found == nullptr) found = find(fmt::format("{}.{}", source, part == "bias" ? "beta" : "gamma"));
    if (found == nullptr && part == "bias") continue;
    if (found == nullptr)
      fail("{}: the tensor {} is missing, which config.json calls for", weights_.path.string(), quote(name));
    Tensor tensor = transform ? within(weights_.path.string(), [&] { return transform(*found); }) : *found;
    tensor.name = fmt::format("{}.{}", target, part);
    add(std::move(tensor));
  }
}

void Importer::embeddings(std::string_view source, bool tied_by_default) {
  const bool tied = config_.flag("tie_word_embeddings").value_or(tied_by_default);
  // Of a tied pair a writer may keep either one, or both.
  if (tied && !has(source) && has("lm_head")) return rename("lm_head", "token_embd");
  rename(source, "token_embd");
  if (!tied && is_for_embeddings_ && !has("lm_head")) return set("lamina.lacks_head", true);
  if (!tied || has_own_head(source)) rename("lm_head", "output");
}

std::vector<Layer> Importer::layers(std::string_view source, int64_t count, std::string_view target,
                                    std::string_view count_key) {
  if (static_cast<size_t>(count) > weights_.tensors.size() + weights_.unreadable.size()) {
    fail("{}: too few tensors for the {} layers of config.json", weights_.path.string(), count);
  }
  set(count_key, count);
  std::vector<Layer> layers;
  layers.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    layers.push_back({*this, fmt::format("{}.{}.", source, i), fmt::format("{}.{}.", target, i)});
  }
  return layers;
}

}  // namespace lamina::huggingface
