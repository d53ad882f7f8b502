#include <algorithm>
#include <numeric>

#include "engine/retrieval/ranker.h"
#include "server/apis/llama/llama.h"
#include "server/service/embeddings.h"

namespace lamina::server::llama {
namespace {

constexpr int64_t kNoNorm = -1;
constexpr int64_t kEuclidean = 2;

struct Ranking {
  bool is_tei = false;  // Text Embeddings Inference calls the documents `texts`, and answers with a bare list
  bool with_texts = false;
};

Json describe_rank(const Ranking& ranking, size_t index, float score, const Field& document) {
  Json rank{{"index", index}, {ranking.is_tei ? "score" : "relevance_score", to_numbers({&score, 1})[0]}};
  if (ranking.with_texts) (ranking.is_tei ? rank : rank["document"])["text"] = document.json();
  return rank;
}

}  // namespace

void embedding(Call& call) {
  const Field body = call.body();
  body["encoding_format"].refuse_unless("float", "use /v1/embeddings for that");
  const Field norm = body["embd_normalize"];
  if (norm && norm.json() != kNoNorm) norm.refuse_unless(kEuclidean, "only -1 (none) and 2 (Euclidean) are supported");
  const ServedModel& model = call.model(Catalog::Use::embeddings);
  const EmbedOptions options{
      .dimensions = static_cast<size_t>(body["dimensions"].integer(1, INT32_MAX).value_or(0)),
      .normalize = norm.json() != kNoNorm && model.blueprint().model.purpose.pooling != Pooling::none};

  Json results = Json::array();
  for (const Embedded& one : embed_prompts(call, model, prompts_in(body.any_of({"content", "input"})), options)) {
    Json rows = Json::array();
    for (size_t start = 0; start < one.values.size(); start += one.width)
      rows.push_back(to_numbers(std::span(one.values).subspan(start, one.width)));
    results.push_back({{"index", results.size()}, {"embedding", std::move(rows)}});
  }
  call.reply(results);
}

void rerank(Call& call) {
  const Field body = call.body();
  const std::string query = *body["query"].required().text();
  const Field given = body.any_of({"documents", "texts"});
  std::vector<Field> documents = given.required().items();
  if (documents.empty()) given.refuse("give at least one");
  for (Field& document : documents) {
    if (document.json().is_object()) document = document["text"];  // as Jina's clients may send it
  }
  const Ranking ranking{.is_tei = !body["documents"],
                        .with_texts = body.any_of({"return_text", "return_documents"}).flag().value_or(false)};
  body["raw_scores"].refuse_unless(true, "scores are always the model's own; leave it out");
  const bool truncates = body["truncate"].flag().value_or(false);
  const size_t most = body["top_n"].integer(0, INT32_MAX).value_or(INT32_MAX);

  const ServedModel& model = call.model(Catalog::Use::scores);
  const Ranker ranker(model.blueprint(), model.tokenizer());
  const auto job_for = [&](const Field& document) { return ranker.job(query, *document.required().text(), truncates); };
  std::vector<float> scores;
  size_t tokens = 0;
  for (const Embedded& one : embed_all(call, model, documents, job_for)) {
    scores.push_back(ranker.score(one.values));
    tokens += one.tokens;
  }
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return scores[index]; });
  order.resize(std::min(order.size(), most));

  Json results = Json::array();
  for (const size_t index : order) results.push_back(describe_rank(ranking, index, scores[index], documents[index]));
  if (ranking.is_tei) return call.reply(results);
  call.reply({{"model", model.name()},
              {"object", "list"},
              {"usage", {{"prompt_tokens", tokens}, {"total_tokens", tokens}}},
              {"results", std::move(results)}});
}

}  // namespace lamina::server::llama
