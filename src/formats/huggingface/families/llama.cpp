#include "formats/huggingface/families/families.h"
#include "formats/huggingface/rope.h"

namespace lamina::huggingface {
namespace {

struct Defaults {
  int64_t context_length;
  int64_t feed_forward_length;
  std::optional<int64_t> kv_heads;
};

void import_like_llama(Importer& model, const Defaults& defaults) {
  const Config& config = model.config();
  config.require_one_of("hidden_act", {"silu", "swish"});
  config.require("rope_interleaved", false);
  const int64_t context_length = config.size("max_position_embeddings", defaults.context_length);
  const int64_t width = config.size("hidden_size", 4096);
  const int64_t heads = config.size("num_attention_heads", 32);
  const int64_t kv_heads = config.size("num_key_value_heads", defaults.kv_heads.value_or(heads));
  const int64_t head_size = config.size("head_dim", width / heads);
  model.set("context_length", context_length);
  model.set("embedding_length", width);
  model.set("feed_forward_length", config.size("intermediate_size", defaults.feed_forward_length));
  model.set("attention.head_count", heads);
  model.set("attention.head_count_kv", kv_heads);
  model.set("attention.key_length", head_size);
  model.set("attention.value_length", head_size);
  model.set("attention.layer_norm_rms_epsilon", config.positive("rms_norm_eps", 1e-6));

  model.allow_prefix("model.");
  model.embeddings("embed_tokens", /*tied_by_default=*/false);
  for (const Layer& layer : model.layers("layers", config.size("num_hidden_layers", 32))) {
    layer.rename("input_layernorm", "attn_norm");
    layer.rename("self_attn.q_proj", "attn_q", pair_for_rope(heads, head_size));
    layer.rename("self_attn.k_proj", "attn_k", pair_for_rope(kv_heads, head_size));
    layer.rename("self_attn.v_proj", "attn_v");
    layer.rename("self_attn.o_proj", "attn_output");
    layer.rename("post_attention_layernorm", "ffn_norm");
    layer.rename("mlp.gate_proj", "ffn_gate");
    layer.rename("mlp.up_proj", "ffn_up");
    layer.rename("mlp.down_proj", "ffn_down");
  }
  model.rename("norm", "output_norm");
  import_rope(model, head_size, context_length);
}

}  // namespace

void import_llama(Importer& model) { import_like_llama(model, {.context_length = 2048, .feed_forward_length = 11008}); }

void import_mistral(Importer& model) {
  import_like_llama(model, {.context_length = 131072, .feed_forward_length = 14336, .kv_heads = 8});
  if (!model.config().is_null("sliding_window")) {
    model.set("attention.sliding_window", static_cast<int64_t>(model.config().size("sliding_window", 4096)));
  }
}

}  // namespace lamina::huggingface
