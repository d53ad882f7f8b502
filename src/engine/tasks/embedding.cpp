#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "engine/tasks/task.h"

namespace lamina {
namespace {

void normalize(std::span<float> row) {
  const auto add_square = [](double sum, double value) { return sum + value * value; };
  const double length = std::sqrt(std::accumulate(row.begin(), row.end(), 0.0, add_square));
  for (float& value : row) value = length > 0 ? static_cast<float>(value / length) : value;
}

class Embedding final : public Task {
 public:
  Embedding(EmbedJob job, const Admission& admission)
      : Task(admission.channel, 0), dimensions_(job.dimensions), normalizes_(job.normalize) {
    const Pooling pooling = admission.parts.purpose.pooling;
    counts().prompt_tokens = job.tokens.size();
    if (pooling == Pooling::first && !admission.parts.plan.looks_ahead) job.tokens.resize(1);
    next_row_ = pooling == Pooling::last ? job.tokens.size() - 1 : 0;
    end_row_ = pooling == Pooling::none ? job.tokens.size() : next_row_ + 1;
    second_segment = job.second_segment;
    sequence = {.tokens = std::move(job.tokens),
                .salt = {admission.strengths(job.strengths)},
                .cached = job.reuse && pooling == Pooling::last};
  }

  size_t first_output() const override { return next_row_; }
  size_t output_end() const override { return end_row_; }

  Next take(const Outputs& outputs) override {
    if (outputs.rows == 0) return Next::go_on;
    event::Rows rows = rows_of(outputs, next_row_, dimensions_ > 0 ? dimensions_ : outputs.width);
    if (!std::ranges::all_of(rows.values, [](float value) { return std::isfinite(value); })) {
      fail("the model's result is not a number; its weights may be damaged");
    }
    for (size_t row = 0; normalizes_ && row < outputs.rows; ++row) {
      normalize(std::span(rows.values).subspan(row * rows.width, rows.width));
    }
    next_row_ += outputs.rows;
    channel().send(std::move(rows));
    return next_row_ == end_row_ ? Next::stop : Next::go_on;
  }

 private:
  size_t dimensions_;
  bool normalizes_;
  size_t next_row_;
  size_t end_row_;
};

}  // namespace

std::vector<std::unique_ptr<Task>> make_tasks(EmbedJob job, const Admission& admission) {
  const EngineParts& parts = admission.parts;
  if (parts.purpose.gives != Gives::embeddings && parts.purpose.gives != Gives::scores) {
    fail("the model was not loaded for embeddings or scores");
  }
  if (parts.plan.has_source) fail("this model has an encoder and a decoder; embeddings need one of them alone");
  if (job.dimensions > parts.output_width) {
    fail("the model's embeddings have {} dimensions, fewer than {}", parts.output_width, job.dimensions);
  }
  admission.check_tokens(job.tokens);
  admission.check_length(job.tokens.size(), 0);
  std::vector<std::unique_ptr<Task>> tasks;
  tasks.push_back(std::make_unique<Embedding>(std::move(job), admission));
  return tasks;
}

}  // namespace lamina
