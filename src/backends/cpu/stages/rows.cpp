#include <algorithm>

#include "backends/cpu/stages/row_ops.h"
#include "base/arithmetic.h"

namespace lamina::cpu {
namespace {

struct Preparation {
  Place input;
  size_t columns;
  decltype(ProductKernels::prepare) prepare;
  Prepared target;

  void run(const Cursor& cursor, size_t rows) const {
    const size_t first = round_down(cursor.row, kSpanTokens);
    prepare(cursor.at(input), columns, target.span(first) + (cursor.row - first) * target.block_bytes,
            std::min(kSpanTokens, rows - first));
  }
};

class RowStage final : public Stage {
 public:
  RowStage(const Phase& phase, const Compilation& compilation) : rows_(phase.rows) {
    for (const NodeId id : phase.bundles.front()) ops_.push_back(compile_row_op(id, compilation));
    for (const NodeId id : phase.prepares) {
      const Prepared& target = compilation.buffers.prepared(id);
      if (std::ranges::any_of(preparations_,
                              [&](const Preparation& other) { return other.target.bytes == target.bytes; }))
        continue;
      const Tensor& weight = compilation.graph[id].as<op::Linear>()->weight;
      preparations_.push_back(
          {compilation.input(id, 0), weight.columns(), compilation.kernels.product(weight.type).prepare, target});
    }
  }

  void run(const Workshop& workshop) override {
    const std::span<const RowFacts> rows = workshop.step.rows(rows_);
    // Neighbouring rows write to the same cache lines, so they stay with one thread where there are enough.
    const size_t piece_rows = std::clamp<size_t>(rows.size() / (2 * workshop.pool.size()), 1, kLanes);
    workshop.pool.for_each(divide_up(rows.size(), piece_rows), [&](size_t piece, size_t thread) {
      for (size_t row = piece * piece_rows; row < std::min(rows.size(), (piece + 1) * piece_rows); ++row) {
        const Cursor cursor{rows[row], row, workshop.scratch(thread)};
        for (const RowOp& op : ops_) op(cursor);
        for (const Preparation& preparation : preparations_) preparation.run(cursor, rows.size());
      }
    });
  }

 private:
  Rows rows_;
  std::vector<RowOp> ops_;
  std::vector<Preparation> preparations_;
};

}  // namespace

std::unique_ptr<Stage> make_row_stage(const Phase& phase, const Compilation& compilation) {
  return std::make_unique<RowStage>(phase, compilation);
}

}  // namespace lamina::cpu
