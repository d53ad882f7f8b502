// Models that look ahead, and those with an encoder before their decoder, on the CPU.
#include <gmock/gmock.h>

#include <random>

#include "base/environment.h"
#include "engine/load.h"
#include "support/jobs.h"
#include "support/scratch_folder.h"

namespace lamina {
namespace {

class WholeSequences : public testing::Test {
 protected:
  void SetUp() override {
    const std::optional<std::string> folder = environment("LAMINA_TEST_MODELS");
    if (!folder) GTEST_SKIP() << "LAMINA_TEST_MODELS names no folder of small models; `make test` makes one";
    folder_ = *folder;
  }

  EngineParts open(const std::string& name, ModelOptions options = {}) const {
    options.path = folder_ / (name + ".gguf");
    options.context = 256;
    options.step_tokens = 64;
    return load(make_blueprint(options));
  }

  Tokens text(size_t length) {
    Tokens tokens(length);
    for (Token& token : tokens) token = static_cast<Token>(random_() % 384);
    return tokens;
  }

 private:
  std::filesystem::path folder_;
  std::mt19937 random_;
};

std::vector<float> values_of(const Transcript& transcript) {
  std::vector<float> values;
  for (const event::Rows& rows : transcript.rows) values.insert(values.end(), rows.values.begin(), rows.values.end());
  return values;
}

TEST_F(WholeSequences, PackedTextsGiveTheBitsThatTheyGiveAlone) {
  for (const char* name : {"whole/bert", "whole/modern-bert", "whole/t5encoder", "window", "recurrent"}) {
    for (const Pooling pooling : {Pooling::none, Pooling::mean, Pooling::first, Pooling::last}) {
      Scheduler scheduler(open(name, {.readout = {Readout::Kind::embeddings, pooling}}));
      std::vector<EmbedJob> jobs;
      for (const size_t length : {1, 9, 33, 200, 5, 20, 2, 64}) jobs.push_back({text(length), length / 2});
      std::vector<Transcript> packed;
      packed.reserve(jobs.size());
      for (const EmbedJob& job : jobs) packed.push_back({scheduler.submit(job)});
      for (Transcript& transcript : packed) complete(scheduler, transcript);
      if (pooling == Pooling::mean) {
        EXPECT_EQ(scheduler.statistics().steps, 4) << name;  // 1 9 33 5 2, 200, 20, 64
      }
      for (size_t i = 0; i < jobs.size(); ++i) {
        ASSERT_EQ(packed[i].finished().reason, Reason::stop) << packed[i].finished().error;
        EXPECT_EQ(values_of(packed[i]), values_of(complete(scheduler, jobs[i]))) << name << ", text " << i;
      }
      scheduler.memory().check();
    }
  }
}

TEST_F(WholeSequences, PoolingTakesTheRowsThatItNames) {
  for (const char* name : {"whole/bert", "window"}) {
    const EmbedJob job{text(100)};
    const auto embed = [&](Pooling pooling) {
      Scheduler scheduler(open(name, {.readout = {Readout::Kind::embeddings, pooling}}));
      return values_of(complete(scheduler, job));
    };
    const std::vector<float> rows = embed(Pooling::none);
    const size_t width = rows.size() / 100;
    std::vector<float> mean(width);
    for (size_t i = 0; i < rows.size(); ++i) mean[i % width] += rows[i] / 100;
    EXPECT_THAT(embed(Pooling::mean), testing::Pointwise(testing::FloatNear(1e-5F), mean));
    EXPECT_EQ(embed(Pooling::first), std::vector(rows.begin(), rows.begin() + width));
    EXPECT_EQ(embed(Pooling::last), std::vector(rows.end() - width, rows.end()));
  }
}

TEST_F(WholeSequences, LayersThatLookAheadShareOnePlace) {
  const MemoryPlan plan = open("whole/modern-bert").plan;
  ASSERT_EQ(plan.groups.size(), 1);
  for (const auto& [id, place] : plan.rows) EXPECT_EQ(place.offset, 0);
}

GenerateJob sampled(Tokens prompt) { return {.prompt = std::move(prompt), .sampling = {.seed = 7}, .max_tokens = 40}; }

TEST_F(WholeSequences, AnEncoderReadsEachSourceOnce) {
  const ScratchFolder cache;
  const Tokens source = text(90);
  Tokens changed = source;
  changed.back() ^= 1;  // which changes the rows of all earlier tokens too
  const std::vector<Tokens> sources{source, changed, text(3), source};

  std::vector<Tokens> alone;
  for (const Tokens& prompt : sources) {
    Scheduler cold(open("whole/t5"));
    alone.push_back(complete(cold, sampled(prompt)).tokens());
  }
  for (const bool restarted : {false, true}) {
    Scheduler scheduler(open("whole/t5", {.cache_folder = cache.path()}));
    std::vector<Transcript> together;
    together.reserve(sources.size());
    for (const Tokens& prompt : sources) together.push_back({scheduler.submit(sampled(prompt))});
    for (size_t i = 0; i < sources.size(); ++i) {
      EXPECT_EQ(complete(scheduler, together[i]).tokens(), alone[i]);
      EXPECT_EQ(together[i].finished().cached_tokens, restarted || i == 3 ? sources[i].size() : 0) << i;
    }
    for (bool evicted = true; evicted;) {  // a source of which only a part is left must be read again
      for (int leaf = 0; leaf < 3; ++leaf) evicted = scheduler.memory().evict();
      scheduler.memory().check();
    }
    EXPECT_EQ(complete(scheduler, sampled(source)).tokens(), alone[0]);
  }
}

TEST_F(WholeSequences, APartlyEvictedSourceIsReadAgain) {
  const GenerateJob job = sampled(text(90));
  for (int evictions = 0; evictions < 8; ++evictions) {
    Scheduler scheduler(open("whole/t5"));
    const Tokens first = complete(scheduler, job).tokens();
    for (int i = 0; i < evictions; ++i) scheduler.memory().evict();
    Transcript again = complete(scheduler, job);
    EXPECT_EQ(again.tokens(), first);
    EXPECT_THAT(again.finished().cached_tokens, testing::AnyOf(0, 90));
  }
}

}  // namespace
}  // namespace lamina
