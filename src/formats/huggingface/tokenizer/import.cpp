#include "formats/huggingface/tokenizer/import.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/folder.h"
#include "base/log.h"
#include "formats/huggingface/tokenizer/algorithms.h"
#include "formats/huggingface/tokenizer/chat_templates.h"
#include "formats/huggingface/tokenizer/enclosure.h"
#include "formats/huggingface/tokenizer/fields.h"
#include "formats/huggingface/tokenizer/lines.h"

namespace lamina::huggingface {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Ids = std::vector<int64_t>;

constexpr size_t kMostTokens = size_t{1} << 24;

// Several files name the special tokens, and the first to do so decides.
class TokenizerReader {
 public:
  TokenizerReader(size_t size, Metadata& metadata) : metadata_(metadata), tokens_(size, metadata) {}

  void read_tokenizer(const json& file) {
    const TokenizerPipeline pipeline = import_pipeline(file, metadata_);
    rewrites_text_ = pipeline.rewrites_text;
    import_algorithm(file.at("model"), pipeline.kind, tokens_, metadata_);
    for (const json& token : setting(file, "added_tokens")) {
      tokens_.add(whole_number(token.at("id"), "an added token's id"), token);
    }
    enclosure_ = read_post_processor(setting(file, "post_processor"), tokens_.size());
  }

  void read_lines(const fs::path& path) { import_token_lines(path, tokens_, metadata_); }

  // tokenizer_config.json or special_tokens_map.json.
  void read_names(const json& config) {
    for (const auto& [key, token] : setting(config, "added_tokens_decoder").items()) {
      const int64_t id = whole_number(json::parse(key), "an added token's id");
      if (tokens_.is_unused(id)) tokens_.add(id, token);
    }
    constexpr std::pair<const char*, const char*> kRoles[] = {
        {"bos_token", "bos"},     {"eos_token", "eos"}, {"unk_token", "unknown"}, {"sep_token", "seperator"},
        {"pad_token", "padding"}, {"cls_token", "cls"}, {"mask_token", "mask"}};
    for (const auto& [key, role] : kRoles) {
      const json& name = setting(config, key);
      if (name.is_null()) continue;
      if (const auto id = tokens_.find(name.is_object() ? name.at("content") : name)) tokens_.set_role(role, *id);
    }
    adds_begin_ = adds_begin_ || setting(config, "add_bos_token") == true;
    adds_end_ = adds_end_ || setting(config, "add_eos_token") == true;
  }

  // config.json or generation_config.json. Ids past the vocabulary are defaults that nobody changed.
  void read_ids(const json& config) {
    for (const json& id : setting(config, "bos_token_id")) {
      if (is_token(id)) tokens_.set_role("bos", id.get<int64_t>());
    }
    for (const json& id : setting(config, "eos_token_id")) {
      if (!is_token(id)) continue;
      tokens_.set_role("eos", id.get<int64_t>());
      stops_.push_back(id.get<int64_t>());
    }
    if (const json& id = setting(config, "mask_token_id"); is_token(id)) tokens_.set_role("mask", id.get<int64_t>());
    for (const json& id : setting(config, "suppress_tokens")) {
      if (is_token(id)) suppressed_.push_back(id.get<int64_t>());
    }
    for (const char* inner : {"thinker_config", "text_config"}) {
      if (config.contains(inner)) read_ids(config.at(inner));
    }
  }

  void finish() && {
    finish_enclosure();
    std::sort(stops_.begin(), stops_.end());
    stops_.erase(std::unique(stops_.begin(), stops_.end()), stops_.end());
    if (!stops_.empty()) metadata_.set("tokenizer.lamina.end_token_ids", std::move(stops_));
    if (!suppressed_.empty()) metadata_.set("tokenizer.ggml.suppress_tokens", std::move(suppressed_));
    if (rewrites_text_ && tokens_.adds_normalized_tokens()) {
      warn("added tokens are matched as written, though tokenizer.json marks them normalized");
    }
    std::move(tokens_).finish();
  }

 private:
  bool is_token(const json& id) const { return id.is_number_unsigned() && id.get<size_t>() < tokens_.size(); }

  // The post-processor decides; without one, tokenizer_config.json does.
  void finish_enclosure() {
    if (enclosure_ && enclosure_->opening.size() == 1) tokens_.set_role("bos", enclosure_->opening[0]);
    if (enclosure_ && enclosure_->closing.size() == 1) tokens_.set_role("eos", enclosure_->closing[0]);
    const Ids begin = tokens_.with_role("bos");
    const Ids end = tokens_.with_role("eos");
    const Ids opening = enclosure_ ? enclosure_->opening : adds_begin_ ? begin : Ids();
    const Ids closing = enclosure_ ? enclosure_->closing : adds_end_ ? end : Ids();
    metadata_.set("tokenizer.ggml.add_bos_token", !begin.empty() && opening == begin);
    metadata_.set("tokenizer.ggml.add_eos_token", !end.empty() && closing == end);
    metadata_.set("tokenizer.lamina.opening_token_ids", opening);
    metadata_.set("tokenizer.lamina.closing_token_ids", closing);
    if (!enclosure_) return;
    metadata_.set("tokenizer.lamina.pair_token_ids", enclosure_->pair);
    metadata_.set("tokenizer.lamina.second_segment", enclosure_->second_segment);
  }

  Metadata& metadata_;
  TokenTable tokens_;
  Ids stops_;
  Ids suppressed_;
  std::optional<Enclosure> enclosure_;
  bool adds_begin_ = false;
  bool adds_end_ = false;
  bool rewrites_text_ = false;
};

void refuse_older_forms(const fs::path& folder) {
  for (const char* name : {"tokenizer.model", "spiece.model", "vocab.json", "vocab.txt"}) {
    if (!is_present(folder / name)) continue;
    fail("{} has {} but no tokenizer.json; transformers writes one with AutoTokenizer's save_pretrained",
         folder.string(), name);
  }
}

}  // namespace

void import_tokenizer(const fs::path& folder, size_t vocabulary_size, Metadata& metadata) {
  const bool has_lines = is_present(folder / "tokenizer.jsonl");
  if (!has_lines && !is_present(folder / "tokenizer.json")) {
    refuse_older_forms(folder);
    return;
  }
  if (vocabulary_size > kMostTokens) fail("the model has {} tokens; the limit is {}", vocabulary_size, kMostTokens);
  TokenizerReader reader(vocabulary_size, metadata);
  if (has_lines) {
    reader.read_lines(folder / "tokenizer.jsonl");
    import_run_splits(folder / "tokenizer_config.json", metadata);
  } else {
    with_json(folder / "tokenizer.json", [&](const json& file) { reader.read_tokenizer(file); });
  }
  for (const char* name : {"tokenizer_config.json", "special_tokens_map.json"}) {
    with_json(folder / name, [&](const json& file) { reader.read_names(file); });
  }
  for (const char* name : {"generation_config.json", "config.json"}) {
    with_json(folder / name, [&](const json& file) { reader.read_ids(file); });
  }
  std::move(reader).finish();
  import_chat_templates(folder, metadata);
}

}  // namespace lamina::huggingface
