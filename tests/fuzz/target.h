#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace lamina::fuzz {

using Json = nlohmann::ordered_json;

// What most targets take: a line of JSON, which is mutated as a tree, and any bytes after it.
struct Input {
  Json json;
  std::string_view text;

  static Input of(std::string_view bytes);  // without such a line, all is text
  std::string bytes() const;
};

// An Error is the right answer to bad input. Any other exception is a finding.
struct Target {
  std::string_view name;
  void (*run)(const Input& input);
  bool takes_json = true;

  static const Target& named(std::string_view name);
  // Why the bytes were refused, if they were.
  std::optional<std::string> refusal_of(std::string_view bytes) const;
};

void gguf_file(const Input& input);
void described_model(const Input& input);
void safetensors_file(const Input& input);
void described_folder(const Input& input);
void tokenizer_files(const Input& input);
void described_vocabulary(const Input& input);
void text_round_trip(const Input& input);
void spoken_text(const Input& input);
void jinja_template(const Input& input);
void gbnf_grammar(const Input& input);
void json_schema(const Input& input);
void model_reply(const Input& input);
void api_request(const Input& input);
void disk_cache(const Input& input);

inline void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error(fmt::format("it is not true that {}", property));
}

bool is_utf8(std::string_view text);
inline void require_utf8(std::string_view text) {
  if (!is_utf8(text)) throw std::logic_error(quote(text) + " is not UTF-8");
}

// For a target's own reading of its input. Only here is an exception of the JSON library no finding.
template <typename Read>
auto described(Read read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    fail("not a description: {}", error.what());
  }
}

// For work that has no bad input, so that an Error too is a finding.
template <typename Work>
auto never_refused(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("it is refused: {}", error.what()));
  }
}

}  // namespace lamina::fuzz
