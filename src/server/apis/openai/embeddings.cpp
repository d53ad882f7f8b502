#include "server/service/embeddings.h"

#include <openssl/evp.h>

#include "base/arithmetic.h"
#include "server/apis/openai/openai.h"

namespace lamina::server::openai {
namespace {

std::string base64(std::span<const float> values) {
  static_assert(std::endian::native == std::endian::little);
  std::string text(4 * divide_up(values.size_bytes(), 3), '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(values.data()),
                  static_cast<int>(values.size_bytes()));
  return text;
}

}  // namespace

void embeddings(Call& call) {
  const Field body = call.body();
  body.accept({"user"});
  const bool in_base64 = body["encoding_format"].choice({"float", "base64"}) == "base64";
  const EmbedOptions options{.dimensions = static_cast<size_t>(body["dimensions"].integer(1, INT32_MAX).value_or(0))};
  const ServedModel& model = call.model(Catalog::Use::embeddings);
  if (model.blueprint().model.purpose.pooling == Pooling::none)
    fail("this route needs pooling; see --pooling, or use /embedding");

  Json data = Json::array();
  size_t tokens = 0;
  for (const Embedded& one : embed_prompts(call, model, prompts_in(body.any_of({"input", "content"})), options)) {
    data.push_back({{"object", "embedding"},
                    {"index", data.size()},
                    {"embedding", in_base64 ? Json(base64(one.values)) : to_numbers(one.values)}});
    tokens += one.tokens;
  }
  call.reply({{"object", "list"},
              {"model", model.name()},
              {"data", std::move(data)},
              {"usage", {{"prompt_tokens", tokens}, {"total_tokens", tokens}}}});
}

}  // namespace lamina::server::openai
