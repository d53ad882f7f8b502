#include "formats/huggingface/families/families.h"

#include <array>

namespace lamina::huggingface {
namespace {

constexpr std::array kFamilies = {
    Family{"bert", "bert", import_bert},
    Family{"distilbert", "bert", import_distilbert},
    Family{"gpt2", "gpt2", import_gpt2},
    Family{"llama", "llama", import_llama},
    Family{"mistral", "llama", import_mistral},
    Family{"roberta", "bert", import_roberta},
    Family{"t5", "t5", import_t5},
    Family{"xlm-roberta", "bert", import_roberta},
};

}  // namespace

const Family& family_of(const Config& config) {
  for (const std::string_view key : {"quantization_config", "quantization"}) {
    if (config.section(key)) config.fail_on(key, "is not supported; use the original weights or a GGUF file");
  }
  const std::optional<std::string> model_type = config.text("model_type");
  if (!model_type) config.fail_on("model_type", "is missing");
  std::string known;
  for (const Family& family : kFamilies) {
    if (family.model_type == *model_type) return family;
    known += (known.empty() ? "" : ", ") + std::string(family.model_type);
  }
  config.fail_on("model_type", "cannot be loaded from a folder; these can: " + known);
}

}  // namespace lamina::huggingface
