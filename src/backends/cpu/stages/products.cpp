#include <algorithm>

#include "backends/cpu/stages/row_ops.h"
#include "backends/cpu/stages/tile_order.h"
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

  void run(std::span<const RowFacts> rows, size_t first_row, size_t tile, const Workshop& workshop,
           size_t thread) const {
    float* scratch = workshop.scratch(thread);
    const size_t tile_rows = std::min(kSpanTokens, rows.size() - first_row);
    const size_t first_column = tile * kTileColumns;
    const size_t tile_columns = std::min(kTileColumns, columns - first_column);
    const auto cursor = [&](size_t row) {
      return Cursor{rows[first_row + row], first_row + row, scratch, row, first_column, tile_columns};
    };
    for (const auto& [weight, input, out] : products) {
      workshop.weights.multiply(weight, tile, {input.span(first_row), tile_rows, cursor(0).at(out), out.stride},
                                thread);
    }
    for (size_t row = 0; row < tile_rows; ++row) {
      for (const RowOp& op : followers) op(cursor(row));
    }
  }
};

// Threads split tokens and output columns, never the inner dimension.
class ProductStage final : public Stage {
 public:
  ProductStage(const Phase& phase, const Compilation& compilation)
      : rows_(phase.rows), order_(compilation.weights.nodes()) {
    for (const std::vector<NodeId>& nodes : phase.bundles) {
      Bundle& bundle = bundles_.emplace_back(Bundle{round_up(compilation.graph[nodes.front()].width, kLanes)});
      for (const NodeId id : nodes) add(bundle, id, compilation);
      order_.add_bundle(bundle.columns);
    }
  }

  void run(const Workshop& workshop) override {
    const std::span<const RowFacts> rows = workshop.step.rows(rows_);
    order_.for_each(workshop.pool, divide_up(rows.size(), kSpanTokens), [&](size_t span, auto tile, size_t thread) {
      bundles_[tile.bundle].run(rows, span * kSpanTokens, tile.index, workshop, thread);
    });
  }

  Effort effort(const Step& step) const override {
    Effort effort;
    for (const Bundle& bundle : bundles_) {
      for (const Factor& factor : bundle.products) effort += factor.weight.effort(step.rows(rows_).size());
    }
    return effort;
  }

 private:
  static void add(Bundle& bundle, NodeId id, const Compilation& compilation) {
    const Node& node = compilation.graph[id];
    if (const auto* linear = node.as<op::Linear>()) {
      const PackedWeight& weight = compilation.weights.request(std::make_shared<Tensor>(linear->weight),
                                                               linear->first_row, node.width, Weights::Use::every_step);
      bundle.products.push_back({weight, compilation.buffers.prepared(id), compilation.buffers.place(id)});
    } else {
      bundle.followers.push_back(compile_row_op(id, compilation));
    }
  }

  Rows rows_;
  std::vector<Bundle> bundles_;
  TileOrder order_;
};

}  // namespace

std::unique_ptr<Stage> make_product_stage(const Phase& phase, const Compilation& compilation) {
  return std::make_unique<ProductStage>(phase, compilation);
}

}  // namespace lamina::cpu
