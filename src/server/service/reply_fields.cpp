#include "server/service/reply_fields.h"

namespace lamina::server {
namespace {

template <typename Setting, typename Given>
void adopt(Setting& setting, const std::optional<Given>& given) {
  if (given) setting = static_cast<Setting>(*given);  // so -1 becomes the largest count, which is no limit
}

void read_sampling(const Field& fields, SamplingSettings& sampling) {
  adopt(sampling.temperature, fields["temperature"].number(0, 100));
  if (const auto count = fields["top_k"].integer(-1, kMostTokens)) sampling.top_k = std::max<int64_t>(*count, 0);
  adopt(sampling.top_p, fields["top_p"].number(0, 1));
  adopt(sampling.min_p, fields["min_p"].number(0, 1));
  adopt(sampling.repeat_penalty, fields.any_of({"repeat_penalty", "repetition_penalty"}).number(0.01, 100));
  adopt(sampling.presence_penalty, fields["presence_penalty"].number(-100, 100));
  adopt(sampling.frequency_penalty, fields["frequency_penalty"].number(-100, 100));
  adopt(sampling.penalty_window, fields["repeat_last_n"].integer(-1, kMostTokens));
  if (const auto seed = fields["seed"].integer(INT64_MIN, INT64_MAX); seed && *seed != -1) sampling.seed = *seed;
}

}  // namespace

GenerateJob read_job(const Field& fields, const ServedModel& model) {
  GenerateJob job = model.new_job();
  read_sampling(fields, job.sampling);
  const Field limit =
      fields.any_of({"max_completion_tokens", "max_output_tokens", "max_tokens", "n_predict", "num_predict"});
  adopt(job.max_tokens, limit.integer(-1, kMostTokens));
  if (const Field stop = fields.any_of({"stop", "stop_sequences"})) {
    job.stop = stop.texts();
    std::erase(job.stop, "");
  }
  adopt(job.ignore_eos, fields["ignore_eos"].flag());
  adopt(job.reuse, fields["cache_prompt"].flag());
  return job;
}

}  // namespace lamina::server
