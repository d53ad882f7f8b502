// lamina_embed, lamina_rerank and lamina_logits.
#include <atomic>

#include "capi/job.h"
#include "engine/retrieval/embedder.h"
#include "engine/retrieval/ranker.h"
#include "engine/retrieval/too_long.h"
#include "requests/embed_queue.h"
#include "requests/generation.h"
#include "requests/request_error.h"

namespace lamina::capi {
namespace {

OwnedEvent rows_event(std::vector<float> values, size_t width) {
  const size_t rows = values.size() / width;
  return {.fields = {.kind = LAMINA_EVENT_ROWS, .rows = rows, .width = width}, .values = std::move(values)};
}

OwnedEvent end_event(bool is_complete, size_t width, size_t tokens) {
  return {{.kind = LAMINA_EVENT_END,
           .finish_reason = is_complete ? LAMINA_FINISH_STOP : LAMINA_FINISH_CANCELLED,
           .width = width,
           .prompt_tokens = tokens}};
}

// How each of many texts becomes a row.
struct TextRows {
  std::string name;  // of the argument
  size_t width;
  bool truncates;
  std::function<EmbedJob(std::string_view text)> job_for;
  std::function<std::vector<float>(std::vector<float>)> row_for = std::identity();
};

// Texts are tokenized as their turn comes, while the engine works on earlier ones.
class TextSource final : public EventSource {
 public:
  TextSource(Watcher watcher, Engine& engine, const lamina_text* texts, size_t count, TextRows rows)
      : rows_(std::move(rows)), left_(count) {
    for (const lamina_text text : list_of(texts, count, rows_.name))
      texts_.push_back(utf8_of(text, place_of(texts_.size())));
    // One that may well be too long is refused now, before the others have been computed in vain.
    for (size_t index = 0; index < count && !rows_.truncates; ++index) {
      if (texts_[index].size() > engine.info().context / 2) job_at(index);
    }
    queue_.emplace(std::move(watcher), count, [this, &engine](size_t index, const std::function<void()>& on_event) {
      EmbedJob job = job_at(index);
      return within(place_of(index), [&] { return engine.submit(std::move(job), on_event); });
    });
  }

  bool read(std::chrono::milliseconds patience, std::deque<OwnedEvent>& events) override {
    if (left_ == 0 || is_cancelled_) {
      queue_.reset();
      events.push_back(end_event(left_ == 0, rows_.width, tokens_));
      return true;
    }
    std::optional<Embedded> result = queue_->next(patience);
    if (!result) return false;
    --left_;
    tokens_ += result->tokens;
    events.push_back(rows_event(rows_.row_for(std::move(result->values)), rows_.width));
    return true;
  }

  void cancel() override { is_cancelled_ = true; }

 private:
  std::string place_of(size_t index) const { return fmt::format("{}[{}]", rows_.name, index); }

  EmbedJob job_at(size_t index) const try { return rows_.job_for(texts_[index]); } catch (const TextTooLong& error) {
    throw TextTooLong(fmt::format("{}: {}", place_of(index), error.what()));
  } catch (const Error& error) {
    fail("{}: {}", place_of(index), error.what());
  }

  const TextRows rows_;
  std::vector<std::string> texts_;
  std::optional<EmbedQueue> queue_;
  size_t left_;
  size_t tokens_ = 0;
  std::atomic<bool> is_cancelled_ = false;
};

class LogitSource final : public EventSource {
 public:
  LogitSource(Watcher watcher, Engine& engine, EvaluateJob job)
      : width_(engine.info().output_width), job_(engine.submit(std::move(job), std::move(watcher.on_event))) {}

  bool read(std::chrono::milliseconds patience, std::deque<OwnedEvent>& events) override {
    std::optional<Event> news = job_.next(patience);
    if (!news) return false;
    if (auto* rows = std::get_if<event::Rows>(&*news)) {
      events.push_back(rows_event(std::move(rows->values), width_));
    } else if (const auto* end = std::get_if<event::Finished>(&*news)) {
      if (end->reason == event::Finished::Reason::error) throw JobFailure(*end);
      events.push_back(end_event(end->reason != event::Finished::Reason::cancelled, width_, end->prompt_tokens));
    }
    return true;
  }

  void cancel() override { job_.cancel(); }

 private:
  size_t width_;
  JobHandle job_;
};

EmbedOptions embed_options(const lamina_embed_options& given, const Embedder& embedder) {
  EmbedOptions options{
      .dimensions = given.dimensions, .normalize = given.normalize != 0, .truncate = given.truncate != 0};
  if (given.prefix != nullptr && given.prompt_name != nullptr) fail("give prefix or prompt_name, not both");
  if (given.prefix != nullptr) options.prefix = utf8_of(lamina_string(given.prefix), "prefix");
  if (given.prompt_name != nullptr) options.prefix = embedder.prompt_named(given.prompt_name);
  embedder.check(options);
  return options;
}

}  // namespace

extern "C" {

LAMINA_API lamina_error* lamina_embed(lamina_model* model, const lamina_text* texts, size_t count,
                                      const lamina_embed_options* options, lamina_job** job) {
  return start_job(model, job, [&](OpenModel& open, Watcher watcher) {
    const lamina_embed_options given = options_from(options, LAMINA_EMBED_OPTIONS_INIT);
    const ServedModel& served = open.loaded_for(OpenModel::Use::embeddings);
    const Embedder embedder(served.blueprint(), served.tokenizer());
    const EmbedOptions how = embed_options(given, embedder);
    const auto job_for = [embedder, how](std::string_view text) {
      EmbedJob work = embedder.job(text, how);
      work.reuse = false;  // texts seldom begin alike, and the cache would grow with them
      return work;
    };
    return std::make_unique<TextSource>(std::move(watcher), served.engine(), texts, count,
                                        TextRows{"texts", embedder.dimensions(how), how.truncate, job_for});
  });
}

LAMINA_API lamina_error* lamina_rerank(lamina_model* model, lamina_text query, const lamina_text* documents,
                                       size_t count, const lamina_rerank_options* options, lamina_job** job) {
  return start_job(model, job, [&](OpenModel& open, Watcher watcher) {
    const bool truncates = options_from(options, LAMINA_RERANK_OPTIONS_INIT).truncate != 0;
    const std::string question = utf8_of(query, "query");
    if (question.empty()) fail("query is empty");
    const ServedModel& served = open.loaded_for(OpenModel::Use::scores);
    const Ranker ranker(served.blueprint(), served.tokenizer());
    TextRows rows{"documents", 1, truncates,
                  [=](std::string_view document) { return ranker.job(question, document, truncates); },
                  [ranker](const std::vector<float>& row) { return std::vector{ranker.score(row)}; }};
    return std::make_unique<TextSource>(std::move(watcher), served.engine(), documents, count, std::move(rows));
  });
}

LAMINA_API lamina_error* lamina_logits(lamina_model* model, const int32_t* tokens, size_t count,
                                       const lamina_logits_options* options, lamina_job** job) {
  return start_job(model, job, [&](OpenModel& open, Watcher watcher) {
    const std::span given = list_of(tokens, count, "tokens");
    const size_t last = options_from(options, LAMINA_LOGITS_OPTIONS_INIT).last;
    EvaluateJob work{.tokens = {given.begin(), given.end()}, .last = last > 0 ? last : count};
    const ServedModel& served = open.loaded_for(OpenModel::Use::own);
    require_room(served, count, 0);
    Engine& engine = served.engine();
    if (engine.info().purpose.first_token) fail("a model with an encoder and a decoder has no logits for one text");
    return std::make_unique<LogitSource>(std::move(watcher), engine, std::move(work));
  });
}

}  // extern "C"

}  // namespace lamina::capi
