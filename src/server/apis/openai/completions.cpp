#include <deque>

#include "server/apis/openai/openai.h"
#include "server/apis/openai/transcript.h"
#include "server/service/infill.h"
#include "server/service/logprobs.h"
#include "server/service/prompts.h"
#include "server/service/reply_fields.h"

namespace lamina::server::openai {
namespace {

constexpr size_t kUsualLength = 16;  // OpenAI's default
constexpr size_t kMostReplies = 1024;
constexpr size_t kMostLogprobs = size_t{1} << 22;  // of echoed prompts; each takes about 100 bytes until it is sent

// One prompt, and its choices.
struct Completion {
  Completion(Call& call, const ServedModel& model, PromptText given, GenerateJob job, Transcript::Options options)
      : prompt(std::move(given)), generation(call, model, std::move(job)) {
    for (size_t choice = 0; choice < generation.answers().size(); ++choice)
      transcripts.emplace_back(model.tokenizer(), prompt, generation, choice, options);
  }

  PromptText prompt;
  Generation generation;
  std::vector<Transcript> transcripts;
};

GenerateJob read_completion_job(const Field& body, const ServedModel& model) {
  GenerateJob job = read_job(body, model);
  if (!limit_field(body) && job.max_tokens == SIZE_MAX) job.max_tokens = kUsualLength;
  job.choices = body["n"].integer(1, kMostChoices).value_or(1);
  body["best_of"].refuse_unless(job.choices, "every reply is returned, so it must equal n");
  if (const auto count = body["logprobs"].integer(0, kMostTopLogprobs)) job.alternatives = *count;
  for (const char* name : {"grammar", "json_schema", "response_format"})
    body[name].refuse_unless({}, "ask /v1/chat/completions for a format");
  return job;
}

// All prompts start at once, so that they share the engine's steps.
std::deque<Completion> start(Call& call, const ServedModel& model, std::span<const Field> prompts) {
  const Field body = call.body();
  GenerateJob job = read_completion_job(body, model);
  if (prompts.size() * job.choices > kMostReplies)
    body["prompt"].refuse(fmt::format("ask for at most {} replies at once", kMostReplies));
  const Transcript::Options options{.echoes = body["echo"].flag().value_or(false),
                                    .has_logprobs = job.alternatives.has_value(),
                                    .starts_text = model.blueprint().plan.has_source};
  job.scores_prompt = options.echoes && options.has_logprobs;
  const std::string suffix = body["suffix"].text().value_or("");
  if (options.echoes && !suffix.empty()) body["echo"].refuse("it does not go with a suffix");

  std::deque<Completion> completions;
  size_t logprobs = 0;
  for (const Field& given : prompts) {
    PromptText prompt = PromptText::read(given, model.tokenizer());
    job.prompt = prompt.tokens;
    if (!suffix.empty()) job.prompt = infill_prompt(model.tokenizer(), {prompt.text, suffix});
    if (job.scores_prompt) logprobs += job.prompt.size() * job.choices * (*job.alternatives + 1);
    if (logprobs > kMostLogprobs)
      body["logprobs"].refuse(fmt::format("ask for at most {} in all; send the prompts in parts", kMostLogprobs));
    completions.emplace_back(call, model, std::move(prompt), job, options);
  }
  return completions;
}

// A chunk of a stream has the shape of the whole reply.
void tell_news(Completion& completion, size_t first_index, const std::function<void(Json)>& tell) {
  for (size_t choice = 0; choice < completion.transcripts.size(); ++choice) {
    std::optional<Json> news = completion.transcripts[choice].news();
    if (!news) continue;
    (*news)["index"] = first_index + choice;
    tell(std::move(*news));
  }
}

}  // namespace

void completions(Call& call) {
  const Field body = call.body();
  body.accept({"user"});
  const std::vector<Field> prompts = prompts_in(body["prompt"]);
  const bool streams = body["stream"].flag().value_or(false);
  const bool with_usage = body["stream_options"]["include_usage"].flag().value_or(false);
  const ServedModel& model = call.model(Catalog::Use::own);
  Json reply{{"id", new_id("cmpl-")},
             {"object", "text_completion"},
             {"created", unix_seconds()},
             {"model", model.name()},
             {"choices", Json::array()}};
  const auto tell = [&](Json choice) {
    reply["choices"].push_back(std::move(choice));
    if (!streams) return;
    call.send_event(reply);
    reply["choices"].clear();
  };

  Usage total;
  size_t first_index = 0;
  for (Completion& completion : start(call, model, prompts)) {
    while (completion.generation.next()) {
      if (streams) tell_news(completion, first_index, tell);
    }
    tell_news(completion, first_index, tell);
    first_index += completion.transcripts.size();
    const Usage usage = completion.generation.usage();
    total = {total.prompt + usage.prompt, total.cached + usage.cached, total.generated + usage.generated};
  }
  reply["usage"] = describe_usage(total);
  if (!streams) return call.reply(reply);
  if (with_usage) call.send_event(reply);
  call.send_done();
}

}  // namespace lamina::server::openai
