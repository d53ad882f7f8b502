#include "backends/reference/reference.h"

#include "backends/host_slab.h"
#include "backends/reference/definitions.h"

namespace lamina {
namespace {

class ReferenceBackend final : public Backend {
 public:
  ReferenceBackend(Graph graph, MemoryPlan plan) : graph_(std::move(graph)), plan_(std::move(plan)) {}

  std::unique_ptr<Slab> allocate(size_t bytes) override {
    return std::make_unique<HostSlab>(Region(bytes, Region::Pages::small));
  }

  Outputs run(std::span<const Run> runs) override {
    Step step;
    step.assign(runs);
    std::vector<reference::Matrix> values(graph_.size());
    for (NodeId id = 0; id < graph_.size(); ++id) {
      for (const RowFacts& facts : step.rows(graph_[id].rows)) {
        values[id].push_back(reference::evaluate({graph_, plan_, values, id, values[id].size(), facts}));
      }
    }
    outputs_.clear();
    for (const reference::Row& row : values[graph_.output]) outputs_.insert(outputs_.end(), row.begin(), row.end());
    const size_t width = graph_[graph_.output].width;
    return {outputs_.data(), values[graph_.output].size(), width, width};
  }

  std::string describe() const override { return "reference, 1 thread"; }
  std::string arithmetic() const override { return "reference 1"; }

  // Weights are read from their file at each use, and a step's values live on the heap, without a bound.
  size_t weight_bytes() const override { return 0; }
  size_t working_bytes() const override { return 0; }

 private:
  Graph graph_;
  MemoryPlan plan_;
  std::vector<float> outputs_;
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(Graph graph, MemoryPlan plan) {
  return std::make_unique<ReferenceBackend>(std::move(graph), std::move(plan));
}

}  // namespace lamina
