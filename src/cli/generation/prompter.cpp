#include "cli/generation/prompter.h"

#include <algorithm>
#include <random>

#include "base/file.h"

namespace lamina::cli {
namespace {

GenerateJob job_with(const ReplySettings& settings) {
  GenerateJob job{.sampling = settings.sampling,
                  .max_tokens = settings.max_tokens,
                  .stop = settings.stop,
                  .ignore_eos = settings.ignore_eos};
  job.sampling.seed = settings.seed ? *settings.seed : std::random_device()();
  return job;
}

// A cut from the start of the first user's text to the start of a later one leaves a well-formed conversation.
ContextShift shift_between_turns(std::span<const Message> messages, const std::vector<size_t>& boundaries) {
  std::vector<size_t> turns;
  size_t edge = 0;  // each message with text has two
  for (const Message& message : messages) {
    if (message.content.empty() && message.reasoning.empty()) continue;
    if (message.role == "user" && edge < boundaries.size()) turns.push_back(boundaries[edge]);
    edge += 2;
  }
  const size_t keep = turns.empty() ? 0 : turns.front();
  // Where a template drops or joins messages, the edges cannot be told apart, and any of them will do.
  return {.keep = keep, .turns = edge == boundaries.size() ? turns : boundaries};
}

}  // namespace

Prompter::Prompter(const Blueprint& blueprint, const GenerationFlags& flags)
    : blueprint_(blueprint), shifts_context_(flags.shifts_context()) {
  const Metadata& metadata = blueprint.checkpoint.metadata;
  within(blueprint.checkpoint.path.string(), [&] {
    tokenizer_ = std::make_shared<const Tokenizer>(metadata);
    settings_ = flags.settings_for(metadata);
  });
  if (flags.template_file().empty()) return;
  const std::string source = read_text(flags.template_file());
  within(flags.template_file(), [&] { format_.emplace(metadata, *tokenizer_, source); });
}

bool Prompter::has_template() const { return format_ || find_chat_template(blueprint_.checkpoint.metadata); }

const ChatFormat& Prompter::format() {
  if (!has_template()) fail("the model has no chat template; give it one with --chat-template-file");
  if (!format_) format_.emplace(blueprint_.checkpoint.metadata, *tokenizer_);
  return *format_;
}

GenerateJob Prompter::completion(std::string_view text, const ReplySettings& settings) const {
  GenerateJob job = job_with(settings);
  job.prompt = tokenizer_->encode(text, {.add_special = true});
  if (job.prompt.empty()) fail("the prompt is empty, and the model has no opening token to start from");
  job.starts_text = text.empty();
  if (shifts_context_) job.shift = {.keep = std::min(job.prompt.size(), blueprint_.model.context / 4)};
  return job;
}

GenerateJob Prompter::reply(std::span<const Message> messages, const ReplySettings& settings) {
  Prompt prompt = format().prompt(messages);
  GenerateJob job = job_with(settings);
  if (shifts_context_) job.shift = shift_between_turns(messages, prompt.boundaries);
  job.prompt = std::move(prompt.tokens);
  job.boundaries = std::move(prompt.boundaries);
  job.starts_text = true;
  return job;
}

}  // namespace lamina::cli
