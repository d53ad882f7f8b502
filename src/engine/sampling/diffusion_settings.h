#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace lamina {

// The tokens that a diffusion model's reply has room for, unless the job gives a limit.
inline constexpr size_t kUsualDiffusionLength = 256;

// Which masks a step fills: those where the model is surest, by one of three measures, or any.
enum class FillOrder {
  confidence,  // the probability of the token drawn
  entropy,
  margin,  // between the probabilities of the two likeliest tokens
  random,
};

// Any other name than those above is `random`; callers check it first.
inline FillOrder fill_order_named(std::string_view name) {
  if (name == "confidence") return FillOrder::confidence;
  if (name == "entropy") return FillOrder::entropy;
  return name == "margin" ? FillOrder::margin : FillOrder::random;
}

// How a diffusion model fills in its reply. What is not given follows from the kind of model.
struct DiffusionSettings {
  std::optional<size_t> steps;         // for the whole reply; each fills at least one mask
  std::optional<size_t> block_length;  // blocks are filled one after another
  std::optional<FillOrder> order;

  bool operator==(const DiffusionSettings&) const = default;
};

}  // namespace lamina
