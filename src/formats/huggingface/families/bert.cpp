#include "formats/huggingface/families/families.h"

namespace lamina::huggingface {
namespace {

void import_activation(Importer& model, std::string_view key) {
  model.config().require_one_of(key, {"gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu", "swish"});
  model.set("hidden_activation", model.config().text(key).value_or("gelu"));
}

// Models that label each token, or choose among answers, also call their head `classifier`.
bool classifies_texts(const Importer& model, std::string_view head) {
  const std::vector<std::string> classes = model.config().texts("architectures");
  return classes.empty() ? model.has(head) : classes.front().ends_with("ForSequenceClassification");
}

void import_classifier(Importer& model, std::string_view hidden, std::string activation, std::string_view output) {
  if (!classifies_texts(model, output)) return;
  model.rename(hidden, "cls");
  model.rename(output, "cls.output");
  model.set("lamina.cls.activation", std::move(activation));
  const std::optional<Config> names = model.config().section("id2label");
  std::vector<std::string> labels;
  while (names && names->has(std::to_string(labels.size()))) {
    labels.push_back(names->text(std::to_string(labels.size())).value_or(""));
  }
  if (!labels.empty()) model.set("classifier.output_labels", std::move(labels));
}

void import_encoder(Importer& model, int64_t first_position) {
  const Config& config = model.config();
  config.require_one_of("position_embedding_type", {"absolute"});
  config.require("is_decoder", false);
  config.require("add_cross_attention", false);
  const int64_t positions = config.size("max_position_embeddings", 512);
  if (positions <= first_position) config.fail_on("max_position_embeddings", "leaves no position after pad_token_id");
  model.set("context_length", positions - first_position);
  model.set("embedding_length", config.size("hidden_size", 768));
  model.set("feed_forward_length", config.size("intermediate_size", 3072));
  model.set("attention.head_count", config.size("num_attention_heads", 12));
  model.set("attention.layer_norm_epsilon", config.positive("layer_norm_eps", 1e-12));
  import_activation(model, "hidden_act");

  model.rename("embeddings.word_embeddings", "token_embd");
  model.rename("embeddings.position_embeddings", "position_embd", drop_rows(first_position));
  model.rename("embeddings.token_type_embeddings", "token_types");
  model.rename("embeddings.LayerNorm", "token_embd_norm");
  for (const Layer& layer : model.layers("encoder.layer", config.size("num_hidden_layers", 12))) {
    layer.rename("attention.self.query", "attn_q");
    layer.rename("attention.self.key", "attn_k");
    layer.rename("attention.self.value", "attn_v");
    layer.rename("attention.output.dense", "attn_output");
    layer.rename("attention.output.LayerNorm", "attn_output_norm");
    layer.rename("intermediate.dense", "ffn_up");
    layer.rename("output.dense", "ffn_down");
    layer.rename("output.LayerNorm", "layer_output_norm");
  }
}

}  // namespace

void import_bert(Importer& model) {
  model.allow_prefix("bert.");
  import_encoder(model, 0);
  import_classifier(model, "pooler.dense", "tanh", "classifier");
}

// RoBERTa numbers its positions from the one after the padding token's id.
void import_roberta(Importer& model) {
  const Config& config = model.config();
  model.allow_prefix("roberta.");
  import_encoder(model, 1 + (config.number("pad_token_id") == 0 ? 0 : config.size("pad_token_id", 1)));
  import_classifier(model, "classifier.dense", "tanh", "classifier.out_proj");
}

void import_distilbert(Importer& model) {
  const Config& config = model.config();
  model.set("context_length", config.size("max_position_embeddings", 512));
  model.set("embedding_length", config.size("dim", 768));
  model.set("feed_forward_length", config.size("hidden_dim", 3072));
  model.set("attention.head_count", config.size("n_heads", 12));
  model.set("attention.layer_norm_epsilon", 1e-12);
  import_activation(model, "activation");

  model.allow_prefix("distilbert.");
  model.rename("embeddings.word_embeddings", "token_embd");
  model.rename("embeddings.position_embeddings", "position_embd");
  model.rename("embeddings.LayerNorm", "token_embd_norm");
  for (const Layer& layer : model.layers("transformer.layer", config.size("n_layers", 6))) {
    layer.rename("attention.q_lin", "attn_q");
    layer.rename("attention.k_lin", "attn_k");
    layer.rename("attention.v_lin", "attn_v");
    layer.rename("attention.out_lin", "attn_output");
    layer.rename("sa_layer_norm", "attn_output_norm");
    layer.rename("ffn.lin1", "ffn_up");
    layer.rename("ffn.lin2", "ffn_down");
    layer.rename("output_layer_norm", "layer_output_norm");
  }
  import_classifier(model, "pre_classifier", "relu", "classifier");
}

}  // namespace lamina::huggingface
