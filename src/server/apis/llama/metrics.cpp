#include <prometheus/text_serializer.h>

#include "server/apis/llama/llama.h"

namespace lamina::server::llama {
namespace {

using prometheus::MetricType;

// A model may be loaded for several uses, each with an engine of its own.
class Engines {
 public:
  void add(const Engine& engine) {
    statistics_.push_back(engine.statistics());
    pool_bytes_ += engine.info().pool_bytes;
  }

  template <typename Count>
  double sum(Count Statistics::* member) const {
    double total = 0;
    for (const Statistics& statistics : statistics_) total += static_cast<double>(statistics.*member);
    return total;
  }

  double pool_bytes() const { return static_cast<double>(pool_bytes_); }

 private:
  std::vector<Statistics> statistics_;
  size_t pool_bytes_ = 0;
};

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

template <auto kMember>
double total(const Engines& engines) {
  return engines.sum(kMember);
}

template <auto kMember>
double share_of_pool(const Engines& engines) {
  return ratio(engines.sum(kMember), engines.pool_bytes());
}

double computed_prompt_tokens(const Engines& engines) {
  return engines.sum(&Statistics::prompt_tokens) - engines.sum(&Statistics::cached_tokens);
}

double prompt_speed(const Engines& engines) {
  return ratio(computed_prompt_tokens(engines), engines.sum(&Statistics::prompt_seconds));
}

double reply_speed(const Engines& engines) {
  return ratio(engines.sum(&Statistics::generated_tokens), engines.sum(&Statistics::generate_seconds));
}

struct Metric {
  const char* name;
  const char* help;
  double (*value)(const Engines& engines);

  MetricType type() const {
    return std::string_view(name).ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
  }
};

constexpr auto kMetrics = std::to_array<Metric>({
    {"vllm:num_requests_running", "Sequences that are running", total<&Statistics::running_sequences>},
    {"vllm:num_requests_waiting", "Sequences that wait for room", total<&Statistics::waiting_sequences>},
    {"vllm:kv_cache_usage_perc", "Share of the pool that is committed to running sequences, from 0 to 1",
     share_of_pool<&Statistics::committed_bytes>},
    {"llamacpp:requests_processing", "Sequences that are running", total<&Statistics::running_sequences>},
    {"llamacpp:requests_deferred", "Sequences that wait for room", total<&Statistics::waiting_sequences>},
    {"llamacpp:prompt_tokens_total", "Prompt tokens that were computed", computed_prompt_tokens},
    {"llamacpp:prompt_seconds_total", "Time that sequences spent on their prompts", total<&Statistics::prompt_seconds>},
    {"llamacpp:prompt_tokens_seconds", "A sequence's mean speed on its prompt, in tokens a second", prompt_speed},
    {"llamacpp:tokens_predicted_total", "Tokens that were generated", total<&Statistics::generated_tokens>},
    {"llamacpp:tokens_predicted_seconds_total", "Time that sequences spent generating",
     total<&Statistics::generate_seconds>},
    {"llamacpp:predicted_tokens_seconds", "A sequence's mean speed of generating, in tokens a second", reply_speed},
    {"llamacpp:n_decode_total", "Steps of the model", total<&Statistics::steps>},
    {"lamina:cached_tokens_total", "Prompt tokens that came from the cache", total<&Statistics::cached_tokens>},
    {"lamina:pauses_total", "Times that a sequence was paused for lack of memory", total<&Statistics::pauses>},
    {"lamina:pool_used_ratio", "Share of the pool that sequences and the cache hold, from 0 to 1",
     share_of_pool<&Statistics::used_bytes>},
});

}  // namespace

void metrics(Call& call) {
  const auto& query = call.exchange().request().query;
  const auto asked = query.find("model");
  const Catalog& catalog = call.service().catalog;
  const auto only = asked == query.end() ? std::nullopt : std::optional(catalog.find(asked->second).name);
  std::map<std::string, Engines> models;
  for (const Catalog::Lease& model : catalog.loaded()) {
    if (!only || only == model->name()) models[model->name()].add(model->engine());
  }

  std::vector<prometheus::MetricFamily> families;
  for (const Metric& metric : kMetrics) {
    families.push_back({.name = metric.name, .help = metric.help, .type = metric.type()});
    for (const auto& [name, engines] : models) {
      const double value = metric.value(engines);
      families.back().metric.push_back({.label = {{"model_name", name}}, .counter = {value}, .gauge = {value}});
    }
  }
  call.reply("text/plain; version=0.0.4; charset=utf-8", prometheus::TextSerializer().Serialize(families));
}

}  // namespace lamina::server::llama
