#include "server/apis/llama/llama.h"
#include "server/service/embeddings.h"

namespace lamina::server::llama {
namespace {

Json shortest(float value) { return to_numbers({&value, 1})[0]; }

// No limit is -1.
int64_t signed_count(size_t count) { return static_cast<int64_t>(count); }

std::string_view spelling(const Tokenizer& tokenizer, std::optional<Token> token) {
  return token ? tokenizer.piece(*token) : "";
}

}  // namespace

Json describe_settings(const GenerateJob& job) {
  const SamplingSettings& sampling = job.sampling;
  return {{"seed", signed_count(sampling.seed)},
          {"temperature", shortest(sampling.temperature)},
          {"top_k", sampling.top_k},
          {"top_p", shortest(sampling.top_p)},
          {"min_p", shortest(sampling.min_p)},
          {"repeat_last_n", signed_count(sampling.penalty_window)},
          {"repeat_penalty", shortest(sampling.repeat_penalty)},
          {"presence_penalty", shortest(sampling.presence_penalty)},
          {"frequency_penalty", shortest(sampling.frequency_penalty)},
          {"typical_p", shortest(sampling.typical_p)},
          {"top_n_sigma", shortest(sampling.top_n_sigma)},
          {"dynatemp_range", shortest(sampling.dynatemp_range)},
          {"dynatemp_exponent", shortest(sampling.dynatemp_exponent)},
          {"xtc_probability", shortest(sampling.xtc_probability)},
          {"xtc_threshold", shortest(sampling.xtc_threshold)},
          {"dry_multiplier", shortest(sampling.dry_multiplier)},
          {"dry_base", shortest(sampling.dry_base)},
          {"dry_allowed_length", sampling.dry_allowed_length},
          {"dry_penalty_last_n", signed_count(sampling.dry_window)},
          {"dry_sequence_breakers", sampling.dry_breakers},
          {"mirostat", sampling.mirostat},
          {"mirostat_tau", shortest(sampling.mirostat_tau)},
          {"mirostat_eta", shortest(sampling.mirostat_eta)},
          {"n_probs", job.alternatives.value_or(0)},
          {"n_predict", signed_count(job.max_tokens)},
          {"max_tokens", signed_count(job.max_tokens)},
          {"stop", job.stop},
          {"ignore_eos", job.ignore_eos},
          {"cache_prompt", job.reuse}};
}

void props(Call& call) {
  const ServedModel& model = call.model();
  const Tokenizer& tokenizer = model.tokenizer();
  Json settings = describe_settings(model.defaults().job);
  if (!model.defaults().keeps_seed) settings["seed"] = -1;
  call.reply({{"default_generation_settings", {{"n_ctx", model.engine().info().context}, {"params", settings}}},
              {"total_slots", model.blueprint().options.most_sequences},
              {"model_alias", model.name()},
              {"model_path", model.blueprint().options.path.string()},
              {"modalities", {{"vision", false}, {"audio", false}}},
              {"chat_template", model.chat_template().value_or("")},
              {"bos_token", spelling(tokenizer, tokenizer.begin_token())},
              {"eos_token", spelling(tokenizer, tokenizer.end_token())},
              {"build_info", "lamina " LAMINA_VERSION},
              {"is_sleeping", false}});
}

// There are no slots. Load balancers count them, so each reply that may run at once is shown as one.
void slots(Call& call) {
  const ServedModel& model = call.model();
  const size_t busy = model.engine().statistics().running_sequences;
  const size_t count = model.blueprint().options.most_sequences;
  if (busy >= count && call.exchange().request().query.contains("fail_on_no_slot"))
    throw Refusal(Status::unavailable, "as many replies are running as --parallel allows");
  Json slots = Json::array();
  for (size_t id = 0; id < count; ++id)
    slots.push_back({{"id", id}, {"n_ctx", model.engine().info().context}, {"is_processing", id < busy}});
  call.reply(slots);
}

void list_adapters(Call& call) {
  const Adapters& adapters = call.service().catalog.adapters();
  const std::vector<float> strengths = adapters.strengths();
  Json list = Json::array();
  for (size_t index = 0; index < strengths.size(); ++index) {
    const std::string path = adapters.files()[index].path.string();
    list.push_back({{"id", index}, {"path", path}, {"scale", shortest(strengths[index])}});
  }
  call.reply(list);
}

void set_adapters(Call& call) {
  const Json list = within("the body", [&] { return parse_request_json(call.exchange().request().body); });
  Adapters& adapters = call.service().catalog.adapters();
  std::vector<float> strengths = adapters.strengths();
  adapters.read_strengths(Field(list).required(), strengths);
  adapters.set_strengths(std::move(strengths));
  call.reply({{"success", true}});
}

}  // namespace lamina::server::llama
