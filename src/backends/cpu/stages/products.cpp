#include <algorithm>

#include "backends/cpu/stages/row_ops.h"
#include "base/arithmetic.h"

namespace lamina::cpu {
namespace {

struct Factor {
  const PackedWeight& weight;
  Prepared input;
  Place out;
};

struct Bundle {
  size_t columns;  // padded to whole panels
  std::vector<Factor> products;
  std::vector<RowOp> followers;

  size_t tiles() const { return divide_up(columns, kTileColumns); }

  void run(std::span<const RowFacts> rows, size_t first_row, size_t first_column, float* scratch) const {
    const size_t tile_rows = std::min(kSpanTokens, rows.size() - first_row);
    const size_t tile_columns = std::min(kTileColumns, columns - first_column);
    const auto cursor = [&](size_t row) {
      return Cursor{rows[first_row + row], first_row + row, scratch, row, first_column, tile_columns};
    };
    for (const auto& [weight, input, out] : products) {
      weight.kernels.multiply({weight.panel(first_column / kLanes), input.span(first_row), tile_columns / kLanes,
                               weight.blocks, tile_rows, cursor(0).at(out), out.stride});
    }
    for (size_t row = 0; row < tile_rows; ++row) {
      for (const RowOp& op : followers) op(cursor(row));
    }
  }
};

// Threads split tokens and output columns, never the inner dimension.
class ProductStage final : public Stage {
 public:
  ProductStage(const Phase& phase, const Compilation& compilation) : rows_(phase.rows) {
    for (const std::vector<NodeId>& nodes : phase.bundles) {
      Bundle& bundle = bundles_.emplace_back(Bundle{round_up(compilation.graph[nodes.front()].width, kLanes)});
      for (const NodeId id : nodes) add(bundle, id, compilation);
      tiles_ += bundle.tiles();
    }
  }

  void run(const Workshop& workshop) override {
    const std::span<const RowFacts> rows = workshop.step.rows(rows_);
    // Consecutive pieces share a span of activations, and read consecutive weights.
    workshop.pool.for_each(divide_up(rows.size(), kSpanTokens) * tiles_, [&](size_t piece, size_t thread) {
      size_t tile = piece % tiles_;
      const Bundle* bundle = bundles_.data();
      for (; tile >= bundle->tiles(); ++bundle) tile -= bundle->tiles();
      bundle->run(rows, piece / tiles_ * kSpanTokens, tile * kTileColumns, workshop.scratch(thread));
    });
  }

 private:
  static void add(Bundle& bundle, NodeId id, const Compilation& compilation) {
    const Node& node = compilation.graph[id];
    if (const auto* linear = node.as<op::Linear>()) {
      bundle.products.push_back({compilation.weights.request(linear->weight, linear->first_row, node.width),
                                 compilation.buffers.prepared(id), compilation.buffers.place(id)});
    } else {
      bundle.followers.push_back(compile_row_op(id, compilation));
    }
  }

  Rows rows_;
  std::vector<Bundle> bundles_;
  size_t tiles_ = 0;
};

}  // namespace

std::unique_ptr<Stage> make_product_stage(const Phase& phase, const Compilation& compilation) {
  return std::make_unique<ProductStage>(phase, compilation);
}

}  // namespace lamina::cpu
