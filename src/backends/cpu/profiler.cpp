#include "backends/cpu/profiler.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/free_memory.h"
#include "base/stopwatch.h"

namespace lamina::cpu {
namespace {

// The name of the variant's present type, without its namespaces.
std::string kind_name(const auto& variant) {
  const char* mangled = std::visit([](const auto& kind) { return typeid(kind).name(); }, variant);
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  if (!name) throw std::bad_alloc();
  return std::strrchr(name.get(), ':') + 1;
}

// "blk.3.ffn_up.weight" in q4_k is "ffn_up q4_k".
std::string role_of(std::string_view name, StorageType type) {
  if (name.ends_with(".weight")) name.remove_suffix(std::strlen(".weight"));
  return fmt::format("{} {}", name.substr(name.rfind('.') + 1), traits_of(type).name);
}

std::string name_of(const Node& node) {
  if (const auto* linear = node.as<op::Linear>()) return role_of(linear->name, linear->weight.type);
  if (const auto* grouped = node.as<op::GroupedLinear>()) return role_of(grouped->name, grouped->weight.type);
  if (const auto* recur = node.as<op::Recur>()) return kind_name(recur->scan);
  return kind_name(node.op);
}

std::string name_of(const Graph& graph, const Phase& phase) {
  std::vector<std::string> names;
  for (const std::vector<NodeId>& bundle : phase.bundles) {
    for (const NodeId id : bundle) {
      if (phase.kind == Phase::Kind::products && graph[id].as<op::Linear>() == nullptr) continue;
      if (std::string name = name_of(graph[id]); std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  if (!phase.prepares.empty()) names.emplace_back("rounding");
  return fmt::format("{}", fmt::join(names, ", "));
}

// The best of several tries, in which each piece says how much it did.
template <typename Piece>
double best_rate(ThreadPool& pool, size_t pieces, Piece piece) {
  constexpr int kTries = 9;
  double best = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    std::atomic<size_t> done = 0;
    const double seconds =
        seconds_for([&] { pool.for_each(pieces, [&](size_t index, size_t) { done += piece(index); }); });
    best = std::max(best, static_cast<double>(done) / seconds);
  }
  return best;
}

}  // namespace

StageProfiler::StageProfiler(const Graph& graph, std::span<const Phase> phases, const LimitKernels& kernels,
                             ThreadPool& pool)
    : kernels_(kernels), pool_(pool) {
  for (const Phase& phase : phases) names_.push_back(name_of(graph, phase));
}

void StageProfiler::run(size_t index, Stage& stage, const Workshop& workshop) {
  if (times_.empty()) return stage.run(workshop);
  times_[index].seconds += seconds_for([&] { stage.run(workshop); });
  times_[index].effort += stage.effort(workshop.step);
}

std::vector<OpTime> StageProfiler::finish() {
  std::vector<OpTime> ops;
  for (size_t index = 0; index < times_.size(); ++index) {
    auto op = std::ranges::find(ops, names_[index], &OpTime::name);
    if (op == ops.end()) op = ops.insert(op, {names_[index]});
    op->seconds += times_[index].seconds;
    op->effort += times_[index].effort;
  }
  times_.clear();
  std::ranges::sort(ops, std::greater(), &OpTime::seconds);
  return ops;
}

Effort StageProfiler::limits() {
  constexpr size_t kPieceBytes = size_t{2} << 20;
  constexpr size_t kThreadBytes = size_t{256} << 20;  // more than its share of any cache
  constexpr size_t kRounds = 100'000;
  const size_t pieces = divide_up(std::min(kThreadBytes * pool_.size(), free_memory() / 2) + 1, kPieceBytes);
  const Region memory(pieces * kPieceBytes, Region::Pages::huge);
  const auto piece_at = [&](size_t index) { return memory.data() + index * kPieceBytes; };
  pool_.for_each(pieces, [&](size_t index, size_t) { std::memset(piece_at(index), 1, kPieceBytes); });
  return {best_rate(pool_, pieces, [&](size_t index) { return kernels_.read(piece_at(index), kPieceBytes); }),
          best_rate(pool_, 32 * pool_.size(), [&](size_t) { return kernels_.multiply_integers(kRounds); }),
          best_rate(pool_, 32 * pool_.size(), [&](size_t) { return kernels_.multiply_floats(kRounds); })};
}

}  // namespace lamina::cpu
