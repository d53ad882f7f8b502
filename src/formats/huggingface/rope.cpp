#include "formats/huggingface/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lamina::huggingface {
namespace {

struct Scaling {
  Config config;
  double base;
  int64_t context_length;
  int64_t original_length;
};

void import_linear(Importer& model, const Scaling& scaling) {
  model.set("rope.scaling.type", "linear");
  model.set("rope.scaling.factor", scaling.config.positive("factor"));
}

void import_yarn(Importer& model, const Scaling& scaling) {
  const Config& config = scaling.config;
  config.require("truncate", true);
  const double factor =
      config.positive("factor", static_cast<double>(scaling.context_length) / scaling.original_length);
  if (factor < 1) config.fail_on("factor", "should be at least 1");
  model.set("rope.scaling.type", "yarn");
  model.set("rope.scaling.factor", factor);
  model.set("rope.scaling.original_context_length", scaling.original_length);
  if (config.has("beta_fast")) model.set("rope.scaling.yarn_beta_fast", config.positive("beta_fast"));
  if (config.has("beta_slow")) model.set("rope.scaling.yarn_beta_slow", config.positive("beta_slow"));

  // config.json states the whole magnitude, and GGUF what comes on top of the standard one.
  const auto magnitude = [&](double slope) { return 1 + 0.1 * slope * std::log(factor); };
  const double slope = config.number("mscale").value_or(0);
  const double shared_slope = config.number("mscale_all_dim").value_or(0);
  const double implied = slope != 0 && shared_slope != 0 ? magnitude(slope) / magnitude(shared_slope) : magnitude(1);
  const double wanted = config.positive("attention_factor", implied);
  if (wanted != magnitude(1)) model.set("rope.scaling.attn_factor", wanted / magnitude(1));
}

// A pair that turns fewer than `low` times over the original context slows down by `factor`, one that turns more than
// `high` times keeps its speed, and those between blend the two speeds.
void import_llama3(Importer& model, const Scaling& scaling, int64_t head_size) {
  const double factor = scaling.config.positive("factor");
  const double low = scaling.config.positive("low_freq_factor");
  const double high = scaling.config.positive("high_freq_factor");
  if (high < low) scaling.config.fail_on("high_freq_factor", "should be at least low_freq_factor");
  const size_t pairs = head_size / 2;
  std::vector<float> divisors(pairs);
  for (size_t pair = 0; pair < pairs; ++pair) {
    const double speed = std::pow(scaling.base, -static_cast<double>(pair) / pairs);
    const double turns = scaling.original_length * speed / (2 * std::numbers::pi);
    const double kept = turns >= high ? 1 : std::max((turns - low) / (high - low), 0.0);
    divisors[pair] = static_cast<float>(1 / (kept + (1 - kept) / factor));
  }
  model.add(tensor_of("rope_freqs.weight", {pairs}, std::move(divisors)));
}

void require_whole_heads(const Config& config) {
  if (config.positive("partial_rotary_factor", 1) != 1) config.refuse("partial_rotary_factor");
}

}  // namespace

void import_rope(Importer& model, int64_t head_size, int64_t context_length) {
  const Config& config = model.config();
  std::optional<Config> section = config.section("rope_scaling");
  if (!section) section = config.section("rope_parameters");
  const double outer_base = config.positive("rope_theta", 10000);
  const double base = section ? section->positive("rope_theta", outer_base) : outer_base;
  require_whole_heads(config);
  model.set("rope.dimension_count", head_size);
  model.set("rope.freq_base", base);
  if (!section) return;

  require_whole_heads(*section);
  for (const std::string_view layer_type : {"full_attention", "sliding_attention"}) {
    if (section->has(layer_type)) section->refuse(layer_type);
  }
  constexpr std::string_view kOriginal = "original_max_position_embeddings";
  const Scaling scaling{*section, base, context_length,
                        config.size(kOriginal, section->size(kOriginal, context_length))};
  const std::string_view type_key = section->has("rope_type") ? "rope_type" : "type";
  const std::string type = section->text(type_key).value_or("default");
  if (type == "linear") return import_linear(model, scaling);
  if (type == "yarn") return import_yarn(model, scaling);
  if (type == "llama3") return import_llama3(model, scaling, head_size);
  if (type != "default") section->refuse(type_key);
}

}  // namespace lamina::huggingface
