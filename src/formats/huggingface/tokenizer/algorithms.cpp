#include "formats/huggingface/tokenizer/algorithms.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "formats/huggingface/tokenizer/fields.h"

namespace lamina::huggingface {
namespace {

using nlohmann::json;

constexpr size_t kBytesInUtf8 = 243;  // all but C0, C1 and F5 to FF

// The `tokenizers` library reads a decimal as its digits over a power of ten, and so rounds twice. That last bit
// decides between covers that would tie, such as "-" "----" and "----" "-".
double rounded_twice(double score) {
  std::string digits = fmt::format("{}", score);  // the shortest form, as in the file
  const size_t point = digits.find('.');
  if (point == std::string::npos || digits.find('e') != std::string::npos) return score;
  digits.erase(point, 1);
  return std::stod(digits) / std::pow(10.0, static_cast<double>(digits.size() - point));
}

void read_vocabulary(const json& model, TokenTable& tokens) {
  for (const auto& [text, id] : model.at("vocab").get_ref<const json::object_t&>()) {
    tokens.set(checked_id(id, tokens.size()), text);
  }
}

void mark_unknown(int64_t id, TokenTable& tokens) {
  tokens.set_type(id, kUnknownToken);
  tokens.set_role("unknown", id);
}

void read_unknown(const json& model, TokenTable& tokens) {
  const json& name = setting(model, "unk_token");
  const auto id = name.is_null() ? std::nullopt : tokens.find(name);
  if (!id) refuse_setting("this model with the unk_token", name);
  mark_unknown(*id, tokens);
}

// Gives their number.
size_t mark_byte_tokens(const json& model, TokenTable& tokens) {
  size_t bytes = 0;
  for (size_t id = 0; id < tokens.size(); ++id) {
    const std::string& text = tokens.texts()[id];
    if (text.size() != 6 || !text.starts_with("<0x") || !text.ends_with('>')) continue;
    tokens.set_type(id, kByteToken);
    ++bytes;
  }
  if (bytes > 0 && setting(model, "byte_fallback") != true) refuse_setting("byte tokens with byte_fallback", false);
  return bytes;
}

std::vector<std::string> merges_of(const json& model) {
  for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const json& value = setting(model, key);
    const bool is_blank = value.is_string() && value.get_ref<const std::string&>().empty();
    if (!value.is_null() && value != 0 && !is_blank) refuse_setting(key, value);
  }
  std::vector<std::string> merges;
  for (const json& merge : model.at("merges").get_ref<const json::array_t&>()) {
    std::string text = merge.is_array() ? merge.at(0).get<std::string>() + ' ' + merge.at(1).get<std::string>()
                                        : merge.get<std::string>();
    // Spaces are respelled before merging, so a merge of tokens that hold one never applies.
    if (std::count(text.begin(), text.end(), ' ') <= 1) merges.push_back(std::move(text));
  }
  return merges;
}

void read_unigram(const json& model, TokenTable& tokens, Metadata& metadata) {
  const auto& pieces = model.at("vocab").get_ref<const json::array_t&>();
  std::vector<double> scores(tokens.size());
  for (size_t id = 0; id < pieces.size(); ++id) {
    tokens.set(checked_id(id, tokens.size()), pieces[id].at(0).get<std::string>());
    scores[id] = rounded_twice(pieces[id].at(1).get<double>());
  }
  mark_byte_tokens(model, tokens);
  if (setting(model, "unk_id").is_null()) refuse_setting("Unigram with the unk_id", nullptr);
  mark_unknown(checked_id(model.at("unk_id"), tokens.size()), tokens);
  metadata.set("tokenizer.ggml.model", std::string("t5"));
  metadata.set("tokenizer.ggml.scores", std::move(scores));
}

void read_word_piece(const json& model, TokenTable& tokens, Metadata& metadata) {
  read_vocabulary(model, tokens);
  metadata.set("tokenizer.ggml.model", std::string("bert"));
  metadata.set("tokenizer.lamina.longest_word",
               whole_number(model.value("max_input_chars_per_word", json(100U)), "max_input_chars_per_word"));
  std::string continuation = model.value("continuing_subword_prefix", "##");
  if (continuation.empty()) refuse_setting("the continuing_subword_prefix", "");
  tokens.mark_starts_in_place_of(std::move(continuation));
  read_unknown(model, tokens);
}

void read_byte_pairs(const json& model, TokenTable& tokens, Metadata& metadata) {
  read_vocabulary(model, tokens);
  metadata.set("tokenizer.ggml.model", std::string("gpt2"));
  metadata.set("tokenizer.ggml.merges", merges_of(model));
  metadata.set("tokenizer.lamina.ignore_merges", setting(model, "ignore_merges") == true);
  // A byte is spelled as one character below U+0144.
  const auto spells_byte = [](const std::string& text) {
    return text.size() == 1 || (text.size() == 2 && (text[0] & 0x80));
  };
  const bool lacks_bytes = std::cmp_less(std::ranges::count_if(tokens.texts(), spells_byte), kBytesInUtf8);
  if (lacks_bytes && !setting(model, "unk_token").is_null()) {
    refuse_setting("ByteLevel with missing bytes and the unk_token", model.at("unk_token"));
  }
}

void read_sentence_piece(const json& model, TokenTable& tokens, Metadata& metadata) {
  read_vocabulary(model, tokens);
  metadata.set("tokenizer.ggml.model", std::string("llama"));
  metadata.set("tokenizer.lamina.merges", merges_of(model));
  const bool lacks_bytes = mark_byte_tokens(model, tokens) < kBytesInUtf8;
  if (lacks_bytes && setting(model, "fuse_unk") != true) refuse_setting("fuse_unk", false);
  if (setting(model, "ignore_merges") == true) refuse_setting("Metaspace with ignore_merges", true);
  if (lacks_bytes || !setting(model, "unk_token").is_null()) read_unknown(model, tokens);
}

}  // namespace

void import_algorithm(const json& model, TokenizerKind kind, TokenTable& tokens, Metadata& metadata) {
  switch (kind) {
    case TokenizerKind::kByteLevel: return read_byte_pairs(model, tokens, metadata);
    case TokenizerKind::kSentencePiece: return read_sentence_piece(model, tokens, metadata);
    case TokenizerKind::kUnigram: return read_unigram(model, tokens, metadata);
    case TokenizerKind::kWordPiece: return read_word_piece(model, tokens, metadata);
  }
}

}  // namespace lamina::huggingface
