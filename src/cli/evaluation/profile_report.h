#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "backends/profile.h"

// Each op's time, and the share of it that the op would need if it met the tighter of the machine's limits.
namespace lamina::cli {

std::string describe_limits(const Effort& limits);
std::string profile_table(std::span<const OpTime> ops, const Effort& limits);
nlohmann::ordered_json profile_record(std::span<const OpTime> ops, const Effort& limits);

}  // namespace lamina::cli
