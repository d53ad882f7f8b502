#include "server/apis/openai/transcript.h"

#include <algorithm>

#include "server/apis/openai/openai.h"
#include "server/service/logprobs.h"
#include "server/service/prompts.h"

namespace lamina::server::openai {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }
size_t characters_in(std::string_view text) { return std::ranges::count_if(text, starts_character); }

}  // namespace

PromptText PromptText::read(const Field& prompt, const Tokenizer& tokenizer) {
  PromptText result;
  std::vector<size_t> ends;
  if (prompt.json().is_string()) {
    result.text = *prompt.text();
    Encoding encoding = tokenizer.encode_with_offsets(result.text, {.add_special = true});
    result.tokens = std::move(encoding.tokens);
    ends = std::move(encoding.ends);
  } else {
    result.tokens = tokens_of(prompt, tokenizer);
    TextStream stream(tokenizer, /*starts_text=*/true);
    for (const Token token : result.tokens) ends.push_back((result.text += stream.push(token)).size());
    result.text += stream.finish();
  }
  // A token that starts within a character has that character's place.
  size_t byte = 0;
  size_t whole_characters = 0;
  for (const size_t end : ends) {
    result.offsets.push_back(whole_characters);
    while (byte < std::min(end, result.text.size())) whole_characters += starts_character(result.text[++byte]) ? 1 : 0;
  }
  return result;
}

Transcript::Transcript(const Tokenizer& tokenizer, const PromptText& prompt, const Generation& generation,
                       size_t choice, Options options)
    : tokenizer_(tokenizer),
      prompt_(prompt),
      generation_(generation),
      answer_(generation.answers()[choice]),
      options_(options),
      token_text_(tokenizer, options.starts_text),
      offset_(characters_in(prompt.text)) {}

std::optional<Json> Transcript::news() {
  const bool echoes = options_.echoes && !has_begun_;
  const bool awaits_scores =
      echoes && options_.has_logprobs && generation_.prompt_likelihoods().size() + 1 < prompt_.tokens.size();
  if (has_ended_ || awaits_scores || (answer_.content.size() == told_bytes_ && !answer_.end)) return std::nullopt;

  Json logprobs;
  if (options_.has_logprobs) {
    for (const char* name : {"tokens", "token_logprobs", "top_logprobs", "text_offset"}) logprobs[name] = Json::array();
    if (echoes) add_prompt(logprobs);
    add_reply(logprobs);
  }
  const std::string text = answer_.content.substr(std::exchange(told_bytes_, answer_.content.size()));
  has_begun_ = true;
  has_ended_ = answer_.end.has_value();
  Json news{{"text", echoes ? prompt_.text + text : text},
            {"finish_reason", has_ended_ ? Json(finish_reason(answer_)) : Json()}};
  news["logprobs"] = std::move(logprobs);
  return news;
}

void Transcript::add_prompt(Json& logprobs) const {
  for (size_t index = 0; index < prompt_.tokens.size(); ++index) {
    const Likelihood* likelihood = index > 0 ? &generation_.prompt_likelihoods()[index - 1] : nullptr;
    add_token(logprobs, prompt_.tokens[index], likelihood, prompt_.offsets[index]);
  }
}

// A token is told with the start of its text, so those of a stop string never are. The end token is: harnesses that ask
// for one token after the prompt drop the last entry, whatever it is.
void Transcript::add_reply(Json& logprobs) {
  const bool tells_all = answer_.end && answer_.end != Answer::End::stop_string;
  while (told_tokens_ < answer_.tokens.size() && (tells_all || token_bytes_ < answer_.content.size())) {
    const Likelihood& likelihood = answer_.likelihoods[told_tokens_++];
    add_token(logprobs, likelihood.actual.token, &likelihood, offset_);
    const std::string text = token_text_.push(likelihood.actual.token);
    token_bytes_ += text.size();
    offset_ += characters_in(text);
  }
}

void Transcript::add_token(Json& logprobs, Token token, const Likelihood* likelihood, size_t offset) const {
  const std::string name = token_name(tokenizer_, token);
  Json top;
  if (likelihood != nullptr) {
    // Of tokens that are spelled alike, the likeliest keeps the name.
    for (const auto [other, logprob] : likelihood->likeliest)
      top.emplace(token_name(tokenizer_, other), finite_logprob(logprob));
    top.emplace(name, finite_logprob(likelihood->actual.logprob));
  }
  logprobs["tokens"].push_back(name);
  logprobs["token_logprobs"].push_back(likelihood != nullptr ? Json(finite_logprob(likelihood->actual.logprob))
                                                             : Json());
  logprobs["top_logprobs"].push_back(std::move(top));
  logprobs["text_offset"].push_back(offset);
}

}  // namespace lamina::server::openai
