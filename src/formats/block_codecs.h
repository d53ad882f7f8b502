#pragma once

#include <span>

#include "formats/blocks.h"

// One block to numbers and back, in plain code.
namespace lamina::blocks {

std::array<float, 32> decode(const Q8_0& block);
std::array<float, 32> decode(const Q4_0& block);
std::array<float, 32> decode(const Q5_0& block);
std::array<float, 256> decode(const Q4_K& block);
std::array<float, 256> decode(const Q5_K& block);
std::array<float, 256> decode(const Q6_K& block);

// A NaN or an infinity spoils its whole block, which then decodes as NaN.
Q8_0 round_to_q8_0(std::span<const float, 32> values);
Q4_0 round_to_q4_0(std::span<const float, 32> values);

}  // namespace lamina::blocks
