#include <algorithm>

#include "engine/tasks/task.h"

namespace lamina {
namespace {

class Evaluation final : public Task {
 public:
  Evaluation(EvaluateJob job, const Admission& admission)
      : Task(admission.channel, 0), next_row_(job.tokens.size() - std::min(job.last, job.tokens.size())) {
    sequence = {.tokens = std::move(job.tokens), .salt = {admission.strengths(job.strengths)}, .cached = false};
    counts().prompt_tokens = sequence.tokens.size();
  }

  size_t first_output() const override { return next_row_; }

  Next take(const Outputs& outputs) override {
    if (outputs.rows > 0) {
      event::Rows rows{.position = next_row_, .width = outputs.width};
      rows.values.reserve(outputs.rows * outputs.width);
      for (size_t row = 0; row < outputs.rows; ++row) {
        rows.values.insert(rows.values.end(), outputs[row].begin(), outputs[row].end());
      }
      next_row_ += outputs.rows;
      channel().send(std::move(rows));
    }
    return sequence.pending() == 0 ? Next::stop : Next::go_on;
  }

 private:
  size_t next_row_;
};

}  // namespace

std::vector<std::unique_ptr<Task>> make_tasks(EvaluateJob job, const Admission& admission) {
  admission.check_tokens(job.tokens);
  admission.check_length(job.tokens.size(), 0);
  std::vector<std::unique_ptr<Task>> tasks;
  tasks.push_back(std::make_unique<Evaluation>(std::move(job), admission));
  return tasks;
}

}  // namespace lamina
