#pragma once

#include "server/service/fields.h"
#include "server/service/served_model.h"

namespace lamina::server {

inline constexpr int64_t kMostTokens = int64_t{1} << 31;

// A job with the settings that the APIs spell alike: sampling, `seed`, `stop`, the limit on tokens, and adapters. Each
// API takes all of them, so that no setting is out of any client's reach.
GenerateJob read_job(const Field& fields, const ServedModel& model);

}  // namespace lamina::server
