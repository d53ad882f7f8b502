#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>
#include <ranges>

#include "base/environment.h"
#include "base/error.h"
#include "engine/drafting/lookup.h"
#include "engine/drafting/model_drafter.h"
#include "engine/load.h"
#include "support/jobs.h"

namespace lamina {
namespace {

// Knows the answers, and gets every `period`th token wrong.
class Forced final : public Drafter {
 public:
  Forced(std::vector<Tokens> texts, size_t period) : texts_(std::move(texts)), period_(period) {}

  void propose(std::span<Draft> drafts, Prices) override {
    for (Draft& draft : drafts) {
      const auto goes_on = [&](const Tokens& one) {
        return one.size() > draft.tokens.size() && first(one, draft.tokens.size()) == draft.tokens;
      };
      auto texts = texts_ | std::views::filter(goes_on);
      if (texts.empty() || std::ranges::adjacent_find(texts, std::not_equal_to()) != texts.end())
        continue;  // they part later
      const Tokens& text = texts.front();
      while (!draft.is_full() && draft.chances.size() < 7 && draft.tokens.size() < text.size()) {
        draft.add(text[draft.tokens.size()] ^ (draft.tokens.size() % period_ == 0 ? 1 : 0), 1);
      }
    }
  }
  void forget(const void*) override {}

 private:
  std::vector<Tokens> texts_;
  size_t period_;
};

struct Replies {
  std::vector<Tokens> texts;  // with the prompt
  size_t drafted = 0;
  size_t right = 0;
  size_t steps = 0;
};

Replies replies_of(EngineParts parts, const GenerateJob& job, std::unique_ptr<Drafter> drafter = nullptr) {
  if (drafter) parts.drafters.push_back(std::move(drafter));
  Scheduler scheduler(std::move(parts));
  Transcript transcript{scheduler.submit(job)};
  while (!transcript.read()) {
    scheduler.step();
    scheduler.memory().check();
  }
  Replies replies{.steps = scheduler.statistics().steps};
  for (const auto& [index, choice] : transcript.choices) {
    EXPECT_EQ(choice.finished->error, "");
    replies.texts.push_back(job.prompt + choice.tokens);
    replies.drafted += choice.finished->drafted_tokens;
    replies.right += choice.finished->right_drafts;
  }
  return replies;
}

GenerateJob three_replies(size_t length = 90) {
  std::mt19937 random(1);
  return {.prompt = random_tokens(random, 37),
          .choices = 3,
          .sampling = {.temperature = 1.5F, .seed = 4},
          .max_tokens = length};
}

void expect_forced_drafts_to_change_nothing(const std::function<EngineParts()>& make_parts, const GenerateJob& job) {
  const Replies plain = replies_of(make_parts(), job);
  const auto forced = [&](size_t period) {
    const Replies replies = replies_of(make_parts(), job, std::make_unique<Forced>(plain.texts, period));
    EXPECT_EQ(replies.texts, plain.texts) << "one wrong in " << period;
    EXPECT_GT(replies.drafted, 0);
    return replies;
  };
  const Replies all_right = forced(SIZE_MAX);
  EXPECT_EQ(all_right.right, all_right.drafted);
  EXPECT_LT(all_right.steps, plain.steps / 2);
  EXPECT_EQ(forced(1).right, 0);
  const Replies mixed = forced(5);
  EXPECT_TRUE(mixed.right > 0 && mixed.right < mixed.drafted);
}

TEST(Drafting, ForcedGuessesChangeNothingInAnyPlan) {
  for (const KindOfMemory& kind : kinds_of_memory()) {
    SCOPED_TRACE(kind.name);
    expect_forced_drafts_to_change_nothing([&] { return fake_parts(kind.plan); }, three_replies());
  }
}

// The follower asks for a snapshot just where the reply stands, and so a run must end there.
TEST(Drafting, APromptThatContinuesAReplyDoesNotHarmIt) {
  const MemoryPlan plan = plan_named("hybrid");
  GenerateJob job = three_replies(300);
  job.choices = 1;
  const Tokens text = replies_of(fake_parts(plan), job).texts[0];
  for (size_t arrival = 1; arrival < 36; ++arrival) {
    EngineParts parts = fake_parts(plan);
    parts.drafters.push_back(std::make_unique<Forced>(std::vector<Tokens>{text}, SIZE_MAX));
    Scheduler scheduler(std::move(parts));
    Transcript reply{scheduler.submit(job)};
    for (size_t step = 0; step < arrival; ++step) scheduler.step();
    const JobHandle follower = scheduler.submit(GenerateJob{.prompt = text, .max_tokens = 1});
    while (!reply.read()) scheduler.step();
    ASSERT_EQ(job.prompt + reply.tokens(), text) << "after " << arrival << " steps";
  }
}

TEST(Drafting, MirostatAndPenaltiesSeeOnlyTheTokensThatStay) {
  GenerateJob job = three_replies();
  job.sampling.mirostat = 2;
  job.sampling.frequency_penalty = 0.5F;
  expect_forced_drafts_to_change_nothing([] { return fake_parts(plan_named("hybrid")); }, job);
}

TEST(Drafting, AModelThatAgreesIsAlwaysRightAndAnotherChangesNothing) {
  const auto certain = [](const MemoryPlan& plan) {
    EngineParts parts = fake_parts(plan);
    parts.output_width = FakeBackend::kVocabulary;
    fake_in(parts).edit_logits = [](const lamina::Run&, std::span<float> logits) {
      *std::ranges::max_element(logits) += 7;
    };
    return parts;
  };
  for (const KindOfMemory& kind : kinds_of_memory()) {
    SCOPED_TRACE(kind.name);
    const GenerateJob job = three_replies(200);
    const Replies plain = replies_of(certain(kind.plan), job);
    const Replies twin = replies_of(certain(kind.plan), job, make_model_drafter(certain(kind.plan)));
    EXPECT_EQ(twin.texts, plain.texts);
    EXPECT_GT(twin.drafted, 0);
    EXPECT_EQ(twin.right, twin.drafted);
    EXPECT_EQ(replies_of(certain(kind.plan), job, make_model_drafter(certain(plan_named("hybrid_with_window")))).texts,
              plain.texts);
  }
}

TEST(Drafting, AFailingDrafterHarmsNoRequest) {
  EngineParts broken = fake_parts(plan_named("hybrid"));
  fake_in(broken).on_step = [](auto) { fail("the disk is gone"); };
  const MemoryPlan plan = plan_named("full");
  EXPECT_EQ(replies_of(fake_parts(plan), three_replies(), make_model_drafter(std::move(broken))).texts,
            replies_of(fake_parts(plan), three_replies()).texts);
}

Tokens looked_up(Drafter& lookup, Tokens tokens, double price = 0.1) {
  const size_t known = tokens.size();
  std::array drafts{Draft{&lookup, tokens, 4}};
  lookup.propose(drafts, {price, 0});
  return {tokens.begin() + known, tokens.end()};
}

TEST(Lookup, ContinuesTheLongestRepetition) {
  EXPECT_EQ(looked_up(*make_lookup_drafter(), {1, 2, 3, 4, 5, 6, 7, 8, 9, 3, 4, 0, 1, 2, 3, 4}, 0),
            (Tokens{5, 6, 7, 8}));
  EXPECT_EQ(looked_up(*make_lookup_drafter(), {7, 1, 2, 1, 2, 1}, 0), (Tokens{2, 1, 2, 1}));
  EXPECT_EQ(looked_up(*make_lookup_drafter(), {1, 2, 3, 4, 2}, 0), Tokens());
}

TEST(Lookup, StopsWhereItIsWrongAndStartsAgainWhereItWouldBeRight) {
  const auto lookup = make_lookup_drafter();
  Tokens tokens{1, 2, 9};
  const auto after = [&](std::initializer_list<Token> more) { return looked_up(*lookup, tokens = tokens + more, 0.2); };
  EXPECT_EQ(after({1, 2}), Tokens{9});
  for (Token fresh = 100; fresh < 160; ++fresh) after({fresh, 1, 2});
  EXPECT_EQ(after({200, 1, 2}), Tokens());
  for (Token fresh = 300; fresh < 360; ++fresh) after({5, fresh, 1, 2});
  EXPECT_THAT(after({5, 400, 1, 2}), testing::Contains(5));
}

class DraftingOnModels : public testing::Test {
 protected:
  void SetUp() override {
    if (!environment("LAMINA_TEST_MODELS")) GTEST_SKIP() << "LAMINA_TEST_MODELS names no folder of small models";
  }

  static ModelOptions options_for(const std::string& name, Drafts drafting = Drafts::none) {
    return {.path = std::filesystem::path(*environment("LAMINA_TEST_MODELS")) / (name + ".gguf"),
            .context = 256,
            .key_type = StorageType::f32,
            .value_type = StorageType::f32,
            .threads = 1,
            .drafting = drafting};
  }

  // The prediction layer's rows: logits, and then hidden states.
  static std::vector<std::vector<float>> predict(ModelOptions options, const Tokens& tokens,
                                                 std::span<const float> hidden) {
    options.hidden_states = std::make_shared<Mailbox>();
    const EngineParts layer = load(make_blueprint(options));
    std::ranges::copy(hidden, options.hidden_states->open(hidden.size()).begin());
    options.hidden_states->post();
    return run_cold(*layer.backend, layer.plan, tokens, {}, tokens.size());
  }
};

TEST_F(DraftingOnModels, ForcedGuessesChangeNothingInAnyKindOfMemory) {
  for (const char* name : {"full", "latent", "latent-indexed", "latent-compressed", "indexed-blocks", "window", "chunk",
                           "shared-rows", "recurrent", "hybrid", "hybrid-apart", "hybrid-window"}) {
    SCOPED_TRACE(name);
    expect_forced_drafts_to_change_nothing([&] { return load(make_blueprint(options_for(name))); }, three_replies(40));
  }
}

TEST_F(DraftingOnModels, PredictionLayersOfFilesAndFoldersAgreeWithNumpy) {
  for (const std::string name : {"qwen35", "qwen35moe", "qwen3next", "glm4moe", "deepseek2"}) {
    const Checkpoint answer = open_checkpoint(options_for("predicting/" + name + ".answer").path);
    const std::vector<int64_t> ids = *answer.metadata.integers("tokens");
    const std::vector<float> expected = answer.find("logits")->floats();
    const size_t width = expected.size() / ids.size();
    for (const char* extension : {".gguf", ""}) {
      ModelOptions options = options_for("predicting/" + name);
      options.path.replace_extension(extension);
      const auto rows = predict(options, {ids.begin(), ids.end()}, answer.find("hidden")->floats());
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_NEAR(rows[i / width][i % width], expected[i], 1e-4) << options.path;
      }
    }
  }
}

// Asks the drafter at no price, and notes its first guess at each length.
class Spy final : public Drafter {
 public:
  Spy(std::unique_ptr<Drafter> drafter, std::map<size_t, Token>& guesses)
      : drafter_(std::move(drafter)), guesses_(guesses) {}

  void propose(std::span<Draft> drafts, Prices) override {
    const size_t length = drafts[0].tokens.size();
    drafter_->propose(drafts, {0, 0});
    guesses_[length] = drafts[0].tokens.at(length);
  }
  void observe(const void* reply, Token token, std::span<const float> hidden) override {
    drafter_->observe(reply, token, hidden);
  }
  void forget(const void* reply) override { drafter_->forget(reply); }

 private:
  std::unique_ptr<Drafter> drafter_;
  std::map<size_t, Token>& guesses_;
};

TEST_F(DraftingOnModels, APredictionLayerReadsEachTokenWithTheStatesThatGaveIt) {
  const std::string name = "predicting/glm4moe";
  const GenerateJob job{.prompt = {9, 8, 7, 6}, .sampling = {.temperature = 0}, .max_tokens = 40};
  EngineParts parts = load(make_blueprint(options_for(name, Drafts::layer)));
  const size_t vocabulary = parts.output_width;
  const Tokens text = replies_of(load(make_blueprint(options_for(name))), job).texts[0];
  std::vector<float> hidden;
  for (const auto& row :
       run_cold(*parts.backend, parts.plan, first(text, text.size() - 1), {}, 8) | std::views::drop(3)) {
    hidden.insert(hidden.end(), row.begin() + vocabulary, row.end());
  }
  const auto rows = predict(options_for(name), {text.begin() + 4, text.end()}, hidden);

  std::map<size_t, Token> guesses;
  auto spy = std::make_unique<Spy>(std::move(parts.drafters.back()), guesses);
  parts.drafters.clear();
  EXPECT_EQ(replies_of(std::move(parts), job, std::move(spy)).texts[0], text);
  EXPECT_GT(guesses.size(), 30);
  for (const auto& [length, guess] : guesses) {
    const std::vector<float>& row = rows[length - 5];
    EXPECT_EQ(guess, std::max_element(row.begin(), row.begin() + vocabulary) - row.begin()) << length;
  }
}

}  // namespace
}  // namespace lamina
