#include "formats/huggingface/families/families.h"

namespace lamina::huggingface {

void import_gpt2(Importer& model) {
  const Config& config = model.config();
  config.require_one_of("activation_function", {"gelu_new", "gelu_fast", "gelu_pytorch_tanh"});
  config.require("scale_attn_weights", true);
  config.require("scale_attn_by_inverse_layer_idx", false);
  config.require("add_cross_attention", false);
  const int64_t width = config.size("hidden_size", config.size("n_embd", 768));
  model.set("context_length", config.size("max_position_embeddings", config.size("n_positions", 1024)));
  model.set("embedding_length", width);
  model.set("feed_forward_length", config.size("n_inner", 4 * width));
  model.set("attention.head_count", config.size("num_attention_heads", config.size("n_head", 12)));
  model.set("attention.layer_norm_epsilon", config.positive("layer_norm_epsilon", 1e-5));

  model.allow_prefix("transformer.");
  model.embeddings("wte", /*tied_by_default=*/true);
  model.rename("wpe", "position_embd");
  for (const Layer& layer : model.layers("h", config.size("num_hidden_layers", config.size("n_layer", 12)))) {
    layer.rename("ln_1", "attn_norm");
    layer.rename("attn.c_attn", "attn_qkv", transpose);
    layer.rename("attn.c_proj", "attn_output", transpose);
    layer.rename("ln_2", "ffn_norm");
    layer.rename("mlp.c_fc", "ffn_up", transpose);
    layer.rename("mlp.c_proj", "ffn_down", transpose);
  }
  model.rename("ln_f", "output_norm");
}

}  // namespace lamina::huggingface
