#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sampling/diffusion_settings.h"
#include "engine/sampling/sampler.h"

namespace lamina::cli {

struct ReplySettings {
  SamplingSettings sampling;     // apart from its seed
  std::optional<uint64_t> seed;  // none: a fresh one for each reply
  size_t max_tokens = SIZE_MAX;
  std::vector<std::string> stop;
  bool ignore_eos = false;
  DiffusionSettings diffusion;
};

// A setting that both a flag and a field of a batch's line can change.
struct ReplySetting {
  enum class Kind { number, boolean, word, texts };

  std::string_view usage;
  std::string_view field;
  std::string_view help;
  void (*set)(ReplySettings& settings, std::string_view value);
  Kind kind = Kind::number;
  void (*clear)(ReplySettings& settings) = nullptr;  // of texts: those from one source replace all earlier ones

  // A value out of range is an Error.
  void apply(ReplySettings& settings, std::string_view value) const;
};

std::span<const ReplySetting> reply_settings();

}  // namespace lamina::cli
