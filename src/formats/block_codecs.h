#pragma once

#include <span>

#include "formats/blocks.h"
#include "formats/codebook_blocks.h"

// One block to numbers and back, in plain code.
namespace lamina::blocks {

std::array<float, 32> decode(const Q8_0& block);
std::array<float, 32> decode(const Q4_0& block);
std::array<float, 32> decode(const Q5_0& block);
std::array<float, 256> decode(const Q4_K& block);
std::array<float, 256> decode(const Q5_K& block);
std::array<float, 256> decode(const Q6_K& block);
std::array<float, 32> decode(const Q4_1& block);
std::array<float, 32> decode(const Q5_1& block);
std::array<float, 256> decode(const Q2_K& block);
std::array<float, 256> decode(const Q3_K& block);
std::array<float, 256> decode(const IQ1_S& block);
std::array<float, 256> decode(const IQ1_M& block);
std::array<float, 256> decode(const IQ2_XXS& block);
std::array<float, 256> decode(const IQ2_XS& block);
std::array<float, 256> decode(const IQ2_S& block);
std::array<float, 256> decode(const IQ3_XXS& block);
std::array<float, 256> decode(const IQ3_S& block);
std::array<float, 32> decode(const IQ4_NL& block);
std::array<float, 256> decode(const IQ4_XS& block);
std::array<float, 256> decode(const TQ1_0& block);
std::array<float, 256> decode(const TQ2_0& block);
std::array<float, 128> decode(const Q1_0& block);
std::array<float, 64> decode(const Q2_0& block);
std::array<float, 32> decode(const MXFP4& block);
std::array<float, 64> decode(const NVFP4& block);

// A NaN or an infinity spoils its whole block, which then decodes as NaN.
Q8_0 round_to_q8_0(std::span<const float, 32> values);
Q4_0 round_to_q4_0(std::span<const float, 32> values);

}  // namespace lamina::blocks
