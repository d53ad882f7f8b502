#pragma once

#include "formats/huggingface/importer.h"

namespace lamina::huggingface {

struct Family {
  std::string_view model_type;    // in config.json
  std::string_view architecture;  // in GGUF
  void (*import)(Importer& model);
};

// Fails for a model that we cannot import, as far as config.json alone tells.
const Family& family_of(const Config& config);

// A key that config.json leaves out has the default that `transformers` gives it.
void import_bert(Importer& model);
void import_distilbert(Importer& model);
void import_gpt2(Importer& model);
void import_llama(Importer& model);
void import_mistral(Importer& model);
void import_roberta(Importer& model);
void import_t5(Importer& model);

}  // namespace lamina::huggingface
