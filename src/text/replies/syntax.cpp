#include "text/replies/syntax.h"

#include <fmt/core.h>

#include <algorithm>

namespace lamina::replies {
namespace {

// Tagged arguments may be empty, so what starts them is a key's tag or the tail's.
std::string start_of_arguments(const Family& family) {
  return family.tags.key.empty()
             ? "{"
             : fmt::format("({};{})", family.tags.key.substr(0, family.tags.key.find('$')), family.tail);
}

void add_controls(std::string_view text, std::vector<Token>& controls) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == kControlLead) controls.push_back(leading_control(text.substr(at)));
  }
}

}  // namespace

Syntax::Syntax(const Family& family, const Thinking& thinking, const Tokenizer& tokenizer)
    : family(family),
      thinking(thinking),
      tokenizer(tokenizer),
      think_open(marked(thinking.open, tokenizer)),
      think_close(marked(thinking.close, tokenizer)),
      tail(family.tail, tokenizer),
      close(family.close, tokenizer),
      value_close(marked(family.tags.close, tokenizer)),
      quote(marked(family.quote, tokenizer)) {
  const auto if_given = [&](std::string_view source) {
    return source.empty() ? Pattern() : Pattern(source, tokenizer);
  };
  const auto call_after = [&](std::string_view start) {
    return Pattern(fmt::format("{}{}$cut{}", start, family.head, start_of_arguments(family)), tokenizer);
  };
  answer_open = if_given(thinking.answer_open);
  answer_close = if_given(thinking.answer_close);
  first_call = call_after(family.open).without_leading_space();
  next_call = call_after(family.between);
  key = if_given(family.tags.key);
  text_key = if_given(family.tags.text_key);

  for (const std::string* text : {&think_open, &think_close, &value_close, &quote}) add_controls(*text, controls);
  for (const Pattern* pattern : {&answer_open, &answer_close, &first_call, &tail, &close, &key, &text_key}) {
    for (const Pattern::Steps& steps : pattern->alternatives()) {
      for (const Pattern::Step& step : steps) add_controls(step.text, controls);
    }
  }
  for (const Pattern* pattern : {&answer_open, &answer_close, &first_call}) {
    for (const Pattern::Steps& steps : pattern->alternatives()) starts.set(static_cast<uint8_t>(steps[0].text[0]));
  }
  for (const char byte : kWhitespace) starts.set(byte);
}

}  // namespace lamina::replies
