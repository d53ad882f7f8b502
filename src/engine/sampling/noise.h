#pragma once

#include <cstdint>

namespace lamina {

// Uniform in [0, 1), and a function of its arguments alone.
inline double noise(uint64_t seed, uint64_t stream, uint64_t position) {
  const auto mix = [](uint64_t bits) {  // one step of SplitMix64
    bits += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  };
  return static_cast<double>(mix(mix(mix(seed) + stream) + position) >> 11) * 0x1p-53;
}

}  // namespace lamina
