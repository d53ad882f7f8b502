#include "formats/huggingface/families/families.h"

namespace lamina::huggingface {
namespace {

void import_attention(const Layer& layer, const std::string& source, const std::string& target) {
  for (const char* part : {"q", "k", "v", "o"}) layer.rename(source + part, target + part);
}

void import_feed_forward(const Layer& layer, const std::string& source, bool is_gated) {
  layer.rename(source + "layer_norm", "ffn_norm");
  if (is_gated) layer.rename(source + "DenseReluDense.wi_0", "ffn_gate");
  layer.rename(source + (is_gated ? "DenseReluDense.wi_1" : "DenseReluDense.wi"), "ffn_up");
  layer.rename(source + "DenseReluDense.wo", "ffn_down");
}

void import_self_attention(const std::vector<Layer>& layers) {
  layers.front().rename("layer.0.SelfAttention.relative_attention_bias", "attn_rel_b");
  for (const Layer& layer : layers) {
    layer.rename("layer.0.layer_norm", "attn_norm");
    import_attention(layer, "layer.0.SelfAttention.", "attn_");
  }
}

bool has_gate(const Config& config) {
  config.require_one_of("feed_forward_proj", {"relu", "gated-gelu"});
  const bool is_gated = config.text("feed_forward_proj") == "gated-gelu";
  config.require("is_gated_act", is_gated);
  config.require_one_of("dense_act_fn", {is_gated ? "gelu_new" : "relu"});
  return is_gated;
}

// The model scales what it gives to the embedding, and not what it gives to a head of its own.
void import_head(Importer& model, std::string_view embedding) {
  const Config& config = model.config();
  if (!config.flag("scale_decoder_outputs").value_or(config.flag("tie_word_embeddings").value_or(true))) {
    const bool is_tied = config.flag("tie_word_embeddings").value_or(true) && !model.has("lm_head");
    model.rename(is_tied ? embedding : "lm_head", "output");
  } else if (model.has_own_head(embedding)) {
    config.fail_on("tie_word_embeddings", "should be false, since lm_head differs from the embedding");
  }
}

void import_decoder(Importer& model, int64_t count, bool is_gated) {
  const Config& config = model.config();
  const std::vector<Layer> layers = model.layers("decoder.block", count, "dec.blk", "decoder_block_count");
  import_self_attention(layers);
  for (const Layer& layer : layers) {
    layer.rename("layer.1.layer_norm", "cross_attn_norm");
    import_attention(layer, "layer.1.EncDecAttention.", "cross_attn_");
    import_feed_forward(layer, "layer.2.", is_gated);
  }
  model.rename("decoder.final_layer_norm", "dec.output_norm");
  if (const auto first = config.number("decoder_start_token_id")) model.set("decoder_start_token_id", *first);
}

}  // namespace

void import_t5(Importer& model) {
  const Config& config = model.config();
  const bool has_decoder = model.has("decoder.final_layer_norm") && !model.is_for_embeddings();
  if (!has_decoder) model.choose_architecture("t5encoder");
  const bool is_gated = has_gate(config);
  if (config.size("relative_attention_max_distance", 128) != 128) config.refuse("relative_attention_max_distance");
  model.set("context_length", config.size("n_positions", 512));
  model.set("embedding_length", config.size("d_model", 512));
  model.set("feed_forward_length", config.size("d_ff", 2048));
  model.set("attention.head_count", config.size("num_heads", 8));
  model.set("attention.key_length", config.size("d_kv", 64));
  model.set("attention.value_length", config.size("d_kv", 64));
  model.set("attention.relative_buckets_count", config.size("relative_attention_num_buckets", 32));
  model.set("attention.layer_norm_rms_epsilon", config.positive("layer_norm_epsilon", 1e-6));

  // Of the tied copies a writer may keep any one.
  std::string_view embedding = "shared";
  for (const char* copy : {"encoder.embed_tokens", "decoder.embed_tokens"}) {
    if (!model.has(embedding) && model.has(copy)) embedding = copy;
  }
  model.rename(embedding, "token_embd");
  const int64_t count = config.size("num_layers", 6);
  const std::vector<Layer> layers = model.layers("encoder.block", count, "enc.blk");
  import_self_attention(layers);
  for (const Layer& layer : layers) import_feed_forward(layer, "layer.1.", is_gated);
  model.rename("encoder.final_layer_norm", "enc.output_norm");
  if (!has_decoder) return;
  import_decoder(model, config.size("num_decoder_layers", count), is_gated);
  import_head(model, embedding);
}

}  // namespace lamina::huggingface
