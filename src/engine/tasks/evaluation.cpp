#include <algorithm>

#include "base/error.h"
#include "engine/tasks/task.h"

namespace lamina {
namespace {

class Evaluation final : public Task {
 public:
  Evaluation(EvaluateJob job, const Admission& admission)
      : Task(admission.channel, 0),
        next_row_(job.source.size() + job.tokens.size() - std::min(job.last, job.tokens.size())) {
    job.tokens.insert(job.tokens.begin(), job.source.begin(), job.source.end());
    sequence = {.tokens = std::move(job.tokens),
                .salt = {.strengths = admission.strengths(job.strengths), .source = std::move(job.source)},
                .cached = false};
    counts().prompt_tokens = sequence.tokens.size();
  }

  size_t first_output() const override { return next_row_; }

  Next take(const Outputs& outputs) override {
    if (outputs.rows > 0) channel().send(rows_of(outputs, next_row_ - sequence.salt.source.size(), outputs.width));
    next_row_ += outputs.rows;
    return sequence.pending() == 0 ? Next::stop : Next::go_on;
  }

 private:
  size_t next_row_;
};

}  // namespace

std::vector<std::unique_ptr<Task>> make_tasks(EvaluateJob job, const Admission& admission) {
  admission.check_tokens(job.tokens);
  if (admission.parts.plan.has_source) {
    admission.check_tokens(job.source);
  } else if (!job.source.empty()) {
    fail("the model has no encoder to read a source");
  }
  if (admission.parts.purpose.pooling != Pooling::none) fail("the model was loaded to pool its rows, not to give each");
  admission.check_length(job.source.size() + job.tokens.size(), 0);
  std::vector<std::unique_ptr<Task>> tasks;
  tasks.push_back(std::make_unique<Evaluation>(std::move(job), admission));
  return tasks;
}

}  // namespace lamina
