#include "server/apis/llama/llama.h"
#include "server/apis/openai/openai.h"
#include "server/service/prompts.h"

namespace lamina::server::llama {
namespace {

// A part of a character cannot be a JSON string.
Json text_or_bytes(std::string_view piece) {
  const Json text = piece;
  return Json::parse(to_text(text)) == text ? text : Json(std::vector<uint8_t>(piece.begin(), piece.end()));
}

}  // namespace

void tokenize(Call& call) {
  const Field body = call.body();
  const EncodeOptions options{.add_special = body["add_special"].flag().value_or(false),
                              .parse_special = body["parse_special"].flag().value_or(true)};
  const bool with_pieces = body["with_pieces"].flag().value_or(false);
  const Tokenizer& tokenizer = call.model().tokenizer();
  Json tokens = Json::array();
  for (const Token token : tokens_of(body["content"], tokenizer, options))
    tokens.push_back(with_pieces ? Json{{"id", token}, {"piece", text_or_bytes(tokenizer.piece(token))}} : Json(token));
  call.reply({{"tokens", std::move(tokens)}});
}

// Clients take tokens from the middle of a text, so the first keeps its space.
void detokenize(Call& call) {
  const Tokenizer& tokenizer = call.model().tokenizer();
  std::string text;
  for (const Field& id : call.body()["tokens"].required().items())
    text += tokenizer.piece(static_cast<Token>(*id.required().integer(0, std::ssize(tokenizer) - 1)));
  call.reply({{"content", text}});
}

void apply_template(Call& call) {
  const replies::Question question = openai::read_question(call.body());
  call.reply({{"prompt", turn_for(call.model(), question).prompt.text}});
}

}  // namespace lamina::server::llama
