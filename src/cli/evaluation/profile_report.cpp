#include "cli/evaluation/profile_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace lamina::cli {
namespace {

struct Bound {
  std::string_view name;  // empty for an op whose effort is not counted
  double seconds;
};

Bound bound_of(const Effort& effort, const Effort& limits) {
  const double reading = effort.bytes / limits.bytes;
  const double multiplying =
      effort.integer_products / limits.integer_products + effort.float_products / limits.float_products;
  if (multiplying == 0) return {"", 0};
  return reading > multiplying ? Bound{"memory", reading} : Bound{"arithmetic", multiplying};
}

std::string profile_row(std::string_view name, double seconds, double total, Bound bound) {
  const std::string share = bound.seconds == 0 ? "" : fmt::format("{:.0f}%", 100 * bound.seconds / seconds);
  return fmt::format("| {:9.2f} | {:5.1f}% | {:>8} | {:10} | {} |\n", 1000 * seconds, 100 * seconds / total, share,
                     bound.name, name);
}

}  // namespace

std::string describe_limits(const Effort& limits) {
  return fmt::format("\nLimits, a second: {:.1f} GB from memory, {:.0f} G multiply-adds of bytes, {:.0f} G of floats\n",
                     limits.bytes / 1e9, limits.integer_products / 1e9, limits.float_products / 1e9);
}

std::string profile_table(std::span<const OpTime> ops, const Effort& limits) {
  double total = 0;
  Bound all{"", 0};
  for (const OpTime& op : ops) total += op.seconds;
  std::string table =
      "|        ms |   time | of limit | limit      | op |\n"
      "| --------: | -----: | -------: | ---------- | -- |\n";
  for (const OpTime& op : ops) {
    const Bound bound = bound_of(op.effort, limits);
    table += profile_row(op.name, op.seconds, total, bound);
    all.seconds += bound.seconds;
  }
  return table + profile_row("all", total, total, all);
}

nlohmann::ordered_json profile_record(std::span<const OpTime> ops, const Effort& limits) {
  const auto record_of = [](const Effort& effort) {
    return nlohmann::ordered_json{{"bytes", effort.bytes},
                                  {"integer_products", effort.integer_products},
                                  {"float_products", effort.float_products}};
  };
  nlohmann::ordered_json record{{"limits", record_of(limits)}, {"ops", nlohmann::ordered_json::array()}};
  for (const OpTime& op : ops) {
    record["ops"].push_back({{"name", op.name},
                             {"seconds", op.seconds},
                             {"effort", record_of(op.effort)},
                             {"share_of_limit", bound_of(op.effort, limits).seconds / op.seconds}});
  }
  return record;
}

}  // namespace lamina::cli
