#include <algorithm>
#include <array>

#include "backends/cpu/stages/stage.h"
#include "backends/host_slab.h"
#include "base/arithmetic.h"

namespace lamina::cpu {
namespace {

// A kernel passes over its tokens once for each vector of columns. This many tokens' rows stay in the second cache.
constexpr size_t kPassTokens = 64;

// The columns of a scan that one thread takes at a time, and where they start in each input and in the state.
struct Share {
  size_t first_column = 0;
  size_t columns = 0;
  size_t state_floats = 0;
  std::array<size_t, ScanPiece::kMostInputs> inputs{};
  size_t state_offset = 0;
};

std::vector<Share> divide(const scan::Convolution& scan) {
  constexpr size_t kColumns = 32 * kLanes;  // little work for each byte, so long runs of bytes
  std::vector<Share> shares;
  for (size_t first = 0; first < scan.channels; first += kColumns) {
    const size_t columns = std::min(kColumns, scan.channels - first);
    shares.push_back({first, columns, (scan.taps - 1) * round_up(columns, kLanes), {first, first}});
  }
  return shares;
}

std::vector<Share> divide(const scan::Selective& scan) {
  std::vector<Share> shares;
  for (size_t first = 0; first < scan.channels; first += kTileColumns) {
    const size_t columns = std::min(kTileColumns, scan.channels - first);
    shares.push_back({first, columns, scan.size * round_up(columns, kLanes), {first, first, 0, 0, first}});
  }
  return shares;
}

std::vector<Share> divide(const scan::Associative& scan) {
  std::vector<Share> shares;
  for (size_t head = 0; head < scan.heads; ++head) {
    const size_t key = head / (scan.heads / scan.key_heads) * scan.key_size;
    const size_t decay = scan.decays_by_key ? head * scan.key_size : head;
    for (size_t first = 0; first < scan.value_size; first += kTileColumns) {
      const size_t value = head * scan.value_size + first;
      const size_t columns = std::min(kTileColumns, scan.value_size - first);
      const size_t state_floats = scan.key_size * round_up(columns, kLanes);
      shares.push_back({value, columns, state_floats, {key, key, value, decay, head, key, key}});
    }
  }
  return shares;
}

std::vector<Share> divide(const scan::Pool& scan) {
  std::vector<Share> shares;
  for (size_t first = 0; first < scan.channels; first += kTileColumns) {
    const size_t columns = std::min(kTileColumns, scan.channels - first);
    shares.push_back({first, columns, scan.parts() * 3 * round_up(columns, kLanes), {first, first, first}});
  }
  return shares;
}

auto kernel_of(const scan::Pool&, const ScanKernels& kernels) { return kernels.pool; }
auto kernel_of(const scan::Convolution&, const ScanKernels& kernels) { return kernels.convolve; }
auto kernel_of(const scan::Selective&, const ScanKernels& kernels) { return kernels.select; }
auto kernel_of(const scan::Associative&, const ScanKernels& kernels) { return kernels.associate; }

// A piece of work is one share of one run, with all the run's tokens in order.
template <typename Scan>
class ScanStage final : public Stage {
 public:
  ScanStage(const Scan& scan, NodeId id, const Compilation& compilation)
      : scan_(scan),
        kernel_(kernel_of(scan, compilation.kernels.scans)),
        shares_(divide(scan)),
        out_(compilation.buffers.place(id)) {
    for (const NodeId input : compilation.graph[id].inputs) inputs_.push_back(compilation.buffers.place(input));
    size_t offset = compilation.plan.states.at(id) / sizeof(float);
    for (Share& share : shares_) {
      share.state_offset = offset;
      offset += share.state_floats;
    }
    first_rows_.reserve(compilation.limits.tokens);
  }

  void run(const Workshop& workshop) override {
    const std::span<const Run> runs = workshop.step.runs();
    first_rows_.clear();
    for (size_t row = 0; const Run& run : runs) {
      first_rows_.push_back(row);
      row += run.tokens.size();
    }
    // A thread's consecutive pieces cover all runs, so that a long run does not fall to one thread.
    workshop.pool.for_each(shares_.size() * runs.size(), [&](size_t piece, size_t /*thread*/) {
      advance(shares_[piece / runs.size()], runs[piece % runs.size()], first_rows_[piece % runs.size()]);
    });
  }

  // A state is read and written, and each of its numbers takes part in at least two products for a token.
  Effort effort(const Step& step) const override {
    const auto floats = static_cast<double>(scan_.state_floats());
    return {.bytes = 2 * floats * sizeof(float) * static_cast<double>(step.runs().size()),
            .float_products = 2 * floats * static_cast<double>(step.rows(Rows::tokens).size())};
  }

 private:
  void advance(const Share& share, const Run& run, size_t first_row) const {
    ScanPiece piece;
    piece.columns = share.columns;
    piece.state = reinterpret_cast<float*>(HostSlab::bytes_of(*run.state)) + share.state_offset;
    if (run.position == 0) std::fill_n(piece.state, share.state_floats, 0.0F);
    for (size_t done = 0; done < run.tokens.size(); done += kPassTokens) {
      const size_t row = first_row + done;
      for (size_t i = 0; i < inputs_.size(); ++i) {
        piece.inputs[i] = {inputs_[i].row(row) + share.inputs[i], inputs_[i].stride};
      }
      piece.out = {out_.row(row) + share.first_column, out_.stride};
      piece.position = run.position + done;
      piece.tokens = std::min(kPassTokens, run.tokens.size() - done);
      kernel_(scan_, piece);
    }
  }

  Scan scan_;
  void (*kernel_)(const Scan&, const ScanPiece&);
  std::vector<Share> shares_;
  std::vector<Place> inputs_;
  Place out_;
  std::vector<size_t> first_rows_;  // by run
};

}  // namespace

std::unique_ptr<Stage> make_stage(const op::Recur& recur, NodeId id, const Compilation& compilation) {
  return std::visit(
      [&]<typename Scan>(const Scan& scan) -> std::unique_ptr<Stage> {
        return std::make_unique<ScanStage<Scan>>(scan, id, compilation);
      },
      recur.scan);
}

}  // namespace lamina::cpu
