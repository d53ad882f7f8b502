#include "fuzz/target.h"

namespace lamina::fuzz {
namespace {

// The APIs differ in their seeds and words.
constexpr Target kTargets[] = {
    {"gguf", gguf_file, false},
    {"model", described_model},
    {"safetensors", safetensors_file, false},
    {"folder", described_folder},
    {"tokenizer-files", tokenizer_files},
    {"vocabulary", described_vocabulary},
    {"text", text_round_trip},
    {"speech", spoken_text, false},
    {"jinja", jinja_template},
    {"gbnf", gbnf_grammar},
    {"schema", json_schema},
    {"reply", model_reply},
    {"openai", api_request},
    {"anthropic", api_request},
    {"ollama", api_request},
    {"llama", api_request},
    {"disk-cache", disk_cache},
};

}  // namespace

Input Input::of(std::string_view bytes) {
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  Json json = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) return {Json::object(), bytes};
  return {std::move(json), bytes.substr(std::min(line.size() + 1, bytes.size()))};
}

std::string Input::bytes() const {
  return json.dump(-1, ' ', false, Json::error_handler_t::ignore) + '\n' + std::string(text);
}

const Target& Target::named(std::string_view name) {
  for (const Target& target : kTargets) {
    if (target.name == name) return target;
  }
  fail("no target is called {}", quote(name));
}

std::optional<std::string> Target::refusal_of(std::string_view bytes) const try {
  run(takes_json ? Input::of(bytes) : Input{{}, bytes});
  return std::nullopt;
} catch (const Error& error) {
  return error.what();
}

bool is_utf8(std::string_view text) try { return !Json(text).dump().empty(); } catch (const Json::type_error&) {
  return false;
}

}  // namespace lamina::fuzz
