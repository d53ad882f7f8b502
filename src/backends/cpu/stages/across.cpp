// The ops that read the other rows of a sequence that runs whole. There a row's position is its place in its run.
#include <algorithm>

#include "backends/cpu/stages/stage.h"
#include "base/arithmetic.h"

namespace lamina::cpu {
namespace {

class AverageStage final : public Stage {
 public:
  AverageStage(NodeId id, const Compilation& compilation)
      : x_(compilation.input(id, 0)),
        out_(compilation.buffers.place(id)),
        width_(round_up(compilation.graph[id].width, kLanes)),
        add_(compilation.kernels.rows.add) {
    starts_.reserve(compilation.limits.tokens);
  }

  void run(const Workshop& workshop) override {
    const std::span<const RowFacts> rows = workshop.step.rows(Rows::tokens);
    starts_.clear();
    for (size_t row = 0; row < rows.size(); row += rows[row].run->tokens.size()) starts_.push_back(row);
    const size_t strips = divide_up(width_, kStripColumns);
    workshop.pool.for_each(starts_.size() * strips, [&](size_t piece, size_t) {
      const size_t start = starts_[piece / strips];
      average(start, rows[start].run->tokens.size(), piece % strips * kStripColumns);
    });
  }

 private:
  static constexpr size_t kStripColumns = 256;

  void average(size_t start, size_t count, size_t column) const {
    const size_t size = std::min(kStripColumns, width_ - column);
    float* sums = out_.row(start) + column;
    std::fill_n(sums, size, 0.0F);
    for (size_t row = start; row < start + count; ++row) add_(sums, x_.row(row) + column, sums, size);
    std::transform(sums, sums + size, sums, [count](float sum) { return sum / static_cast<float>(count); });
    for (size_t row = start + 1; row < start + count; ++row) std::copy_n(sums, size, out_.row(row) + column);
  }

  Place x_;
  Place out_;
  size_t width_;
  decltype(RowKernels::add) add_;
  std::vector<size_t> starts_;
};

class NeighboursStage final : public Stage {
 public:
  NeighboursStage(size_t taps, NodeId id, const Compilation& compilation)
      : x_(compilation.input(id, 0)),
        out_(compilation.buffers.place(id)),
        taps_(taps),
        width_(compilation.graph[id].width / taps) {}

  void run(const Workshop& workshop) override {
    const std::span<const RowFacts> rows = workshop.step.rows(Rows::tokens);
    workshop.pool.for_each(rows.size(), [&](size_t row, size_t) {
      for (size_t tap = 0; tap < taps_; ++tap) {
        const bool is_inside = rows[row].position + tap - taps_ / 2 < rows[row].run->tokens.size();  // wraps below 0
        const float* from = is_inside ? x_.row(row + tap - taps_ / 2) : nullptr;
        for (size_t i = 0; i < width_; ++i) out_.row(row)[i * taps_ + tap] = is_inside ? from[i] : 0;
      }
    });
  }

 private:
  Place x_;
  Place out_;
  size_t taps_;
  size_t width_;
};

}  // namespace

std::unique_ptr<Stage> make_stage(const op::Average&, NodeId id, const Compilation& compilation) {
  return std::make_unique<AverageStage>(id, compilation);
}

std::unique_ptr<Stage> make_stage(const op::Neighbours& neighbours, NodeId id, const Compilation& compilation) {
  return std::make_unique<NeighboursStage>(neighbours.taps, id, compilation);
}

}  // namespace lamina::cpu
