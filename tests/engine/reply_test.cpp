#include <gmock/gmock.h>

#include <cmath>

#include "support/jobs.h"

namespace lamina {
namespace {

TEST(Reply, JobsWithDifferentAdaptersShareTheirSteps) {
  EngineParts parts = fake_parts(plan_named("hybrid"));
  parts.strengths = {1, 1};
  Scheduler scheduler(std::move(parts));
  const auto job_with = [](float strength) {
    return GenerateJob{.prompt = {1, 2, 3}, .max_tokens = 20, .strengths = {{strength, 1}}, .reuse = false};
  };
  Transcript first{scheduler.submit(job_with(0))};
  Transcript second{scheduler.submit(job_with(2))};
  EXPECT_NE(complete(scheduler, first).tokens(), complete(scheduler, second).tokens());
  EXPECT_EQ(scheduler.statistics().steps, 20);
  EXPECT_EQ(first.tokens(), complete(scheduler, job_with(0)).tokens());
  EXPECT_EQ(second.tokens(), complete(scheduler, job_with(2)).tokens());
}

TEST(Reply, ScoresEachTokenOfAPromptThatTakesManySteps) {
  Scheduler scheduler(fake_parts(plan_named("hybrid")));
  for (const size_t length : {1, 2, 16, 17, 18, 70}) {
    Tokens prompt(length);
    for (size_t i = 0; i < length; ++i) prompt[i] = static_cast<Token>(i * 7 % 11);
    std::vector<double> expected;
    for (const event::Rows& rows : complete(scheduler, EvaluateJob{.tokens = prompt}).rows) {
      for (size_t at = 0; at < rows.values.size() && expected.size() + 1 < length; at += rows.width) {
        const auto row = std::span(rows.values).subspan(at, rows.width);
        double total = 0;
        for (const double logit : row) total += std::exp(logit);
        expected.push_back(row[prompt[expected.size() + 1]] - std::log(total));
      }
    }
    for (const size_t max_tokens : {0, 3}) {
      GenerateJob job{.prompt = prompt, .choices = 2, .max_tokens = max_tokens};
      Transcript plain = complete(scheduler, job);
      job.scores_prompt = true;
      Transcript scored = complete(scheduler, job);
      EXPECT_THAT(scored.prompt_logprobs, testing::Pointwise(testing::DoubleNear(1e-4), expected)) << length;
      EXPECT_EQ(scored.tokens(0), plain.tokens(0));
      EXPECT_EQ(scored.tokens(1), plain.tokens(1));
    }
  }
}

}  // namespace
}  // namespace lamina
