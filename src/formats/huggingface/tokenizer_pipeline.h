#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <vector>

#include "formats/metadata.h"

namespace lamina::huggingface {

enum class TokenizerKind { kByteLevel, kSentencePiece, kUnigram, kWordPiece };

struct TokenizerPipeline {
  TokenizerKind kind;
  bool rewrites_text;  // the normalizer changes even plain ASCII
};

// Sets the keys for what tokenizer.json does to a text before its model sees it: the normalizer and the pre-tokenizer.
TokenizerPipeline import_pipeline(const nlohmann::json& file, Metadata& metadata);

// Null if `object` lacks it.
const nlohmann::json& setting(const nlohmann::json& object, std::string_view key);

// The steps of a part of tokenizer.json, with every Sequence opened. `list` is a Sequence's key for its steps.
std::vector<const nlohmann::json*> steps_of(const nlohmann::json& part, std::string_view list);

// An Error unless `id` is below `token_count`.
int64_t checked_id(const nlohmann::json& id, size_t token_count);

[[noreturn]] void refuse_setting(std::string_view name, const nlohmann::json& value);

}  // namespace lamina::huggingface
