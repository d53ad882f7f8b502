#include "engine/engine.h"

#include <gmock/gmock.h>

#include <future>
#include <random>

#include "engine/measure.h"
#include "support/errors.h"
#include "support/jobs.h"
#include "text/tokenizer/stop_filter.h"
#include "text/tokenizer/vocabularies.h"

namespace lamina {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A model that answers a prompt of one token with the bytes of `script`, and then the end token.
Transcript::Choice recite(const std::string& script, GenerateJob job) {
  EngineParts parts = fake_parts(plan_named("full"));
  parts.tokenizer = std::make_shared<Tokenizer>(byte_level({}).set("tokenizer.ggml.eos_token_id", int64_t{0}).keys);
  fake_in(parts).edit_logits = [&](const Run& run, std::span<float> logits) {
    logits[run.position < script.size() ? static_cast<uint8_t>(script[run.position]) : 0] = 1000;
  };
  Engine engine(std::move(parts));
  job.prompt = {1};
  return await(engine, job).choices[0];
}

TEST(Reply, HoldsBackPartsOfCharactersAndOfStopStrings) {
  EXPECT_THAT(recite("aé", {}).texts, ElementsAre("a", "", "é", ""));
  EXPECT_THAT(recite("aé", {.max_tokens = 2}).texts, ElementsAre("a", "\uFFFD"));
  EXPECT_THAT(recite("a<b<e>c", {.stop = {"<e>"}}).texts, ElementsAre("a", "", "<b", "", "", ""));
  EXPECT_THAT(recite("a<e", {.stop = {"<e>"}}).texts, ElementsAre("a", "", "", "<e"));
  EXPECT_EQ(recite("ab", {.max_tokens = 2, .stop = {"b"}}).finished->reason, Reason::stop);
  EXPECT_EQ(recite("a", {}).finished->reason, Reason::stop);
  EXPECT_EQ(recite("a", {.max_tokens = 5, .ignore_eos = true}).tokens.size(), 5);
}

TEST(StopFilter, AgreesWithASearchOfTheWholeText) {
  std::mt19937 random;
  const auto letters = [&](size_t most) {
    std::string text(1 + random() % most, 'a');
    for (char& letter : text) letter = "abc"[random() % 3];
    return text;
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const std::vector<std::string> stops = {letters(5), letters(7)};
    StopFilter filter(stops);
    std::string whole;
    std::string passed;
    while (whole.size() < 30 && !filter.has_stopped()) {
      const std::string piece = letters(3);
      whole += piece;
      passed += filter.push(piece);
    }
    size_t start = std::string::npos;
    for (size_t end = 1; end <= whole.size() && start == std::string::npos; ++end)
      start = std::min(whole.substr(0, end).find(stops[0]), whole.substr(0, end).find(stops[1]));
    ASSERT_EQ(passed + filter.finish(), whole.substr(0, start));
  }
  for (const Texts& bad : {Texts{""}, Texts{"\xA9"}, Texts{std::string(1025, 'a')}, Texts(65, "a")}) {
    EXPECT_THAT(error_of([&] { StopFilter{bad}; }), HasSubstr("stop string"));
  }
}

TEST(Engine, ServesManyThreadsWithTheAnswersThatTheyGetAlone) {
  const MemoryPlan plan = plan_named("hybrid_with_window");
  Engine engine(fake_parts(plan, 2 * sequence_bytes(plan, 300, 64)));
  const auto user = [&](uint32_t seed) {
    std::mt19937 random(seed);
    Scheduler alone(fake_parts(plan));
    GenerateJob job{.prompt = Tokens(50, 1), .max_tokens = 20};
    for (int turn = 0; turn < 6; ++turn) {
      engine.submit(job).next();  // and walks away
      const Tokens reply = await(engine, job).tokens();
      EXPECT_EQ(reply, complete(alone, job).tokens());
      job.prompt = job.prompt + reply + random_tokens(random, 20);
    }
  };
  std::vector<std::future<void>> users;
  while (users.size() < 6) users.push_back(std::async(std::launch::async, user, users.size()));
  for (std::future<void>& done : users) done.get();
}

TEST(Engine, CallsBackAndCancelsItsJobsAsItEnds) {
  std::promise<void> called;
  std::optional<Engine> engine(fake_parts(plan_named("full")));
  Transcript job{engine->submit(GenerateJob{.prompt = {1}}, [&] { called.set_value(); })};  // once: nothing is read
  called.get_future().wait();
  engine.reset();
  ASSERT_TRUE(job.read());
  EXPECT_EQ(job.finished().reason, Reason::cancelled);
  EXPECT_FALSE(job.handle.next());
}

TEST(Engine, OutlivesAFailureToSend) {
  Engine engine(fake_parts(plan_named("hybrid")));
  const auto fail_to_send = [] { throw std::bad_alloc(); };
  // The first event of one is its end, and of the other a shift as it joins the queue.
  const GenerateJob silent{.prompt = {1}, .max_tokens = 0};
  const GenerateJob shifted{.prompt = Tokens(3000), .shift = ContextShift{}};
  for (const GenerateJob* job : {&silent, &shifted}) {
    Transcript transcript{engine.submit(*job, fail_to_send)};
    while (std::optional<Event> event = transcript.handle.next()) transcript.note(*event);
    EXPECT_EQ(transcript.finished().reason, job == &silent ? Reason::length : Reason::error);
    EXPECT_EQ(await(engine, GenerateJob{.prompt = {2}, .max_tokens = 3}).tokens().size(), 3);
  }
}

TEST(Engine, AdvisesTheFlagThatMakesRoom) {
  EngineParts parts = fake_parts(plan_named("full"));
  parts.trained_context = 4096;
  EXPECT_EQ(parts.or_make_room_for(3000), " or raise -c");
  EXPECT_EQ(parts.or_make_room_for(5000), "");
  parts.pool_bytes = 4 * kSlabGranule;
  EXPECT_EQ(parts.or_make_room_for(3000), " or raise -c and --cache-mem");
  const Engine engine(std::move(parts));
  EXPECT_EQ(engine.info().context, 96);
  EXPECT_EQ(engine.info().or_make_room, " or raise --cache-mem");
}

TEST(Measure, RunsJustTheWorkAskedFor) {
  const EngineParts parts = fake_parts(plan_named("hybrid_with_window"));
  size_t tokens = 0;
  std::vector<size_t> rows;
  fake_in(parts).on_step = [&](std::span<const lamina::Run> runs) {
    rows.push_back(0);
    for (const lamina::Run& run : runs) {
      tokens += run.tokens.size();
      rows.back() += run.outputs;
    }
  };
  measure(parts, {.depth = 64, .prompt = 40, .generate = 2, .streams = 3});
  EXPECT_EQ(tokens, 3 * 106);
  EXPECT_THAT(rows, ElementsAre(1, 1, 1, 1, 2, 3, 3));
  EXPECT_THAT(error_of([&] { measure(parts, {.prompt = 2049}); }), HasSubstr("2048"));
  EXPECT_THAT(error_of([&] { measure(parts, {.prompt = 10, .streams = SIZE_MAX}); }), HasSubstr("--cache-mem"));
}

}  // namespace
}  // namespace lamina
