#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace lamina::speech {

inline constexpr int kSampleRate = 24000;

// The inverse short-time Fourier transform. Each row of `spectra` holds a frame's log magnitudes and then its phases,
// `width` values in all. A frame is `width - 2` samples long, and the next starts a quarter of that later.
std::vector<float> waveform(std::span<const float> spectra, size_t width);

}  // namespace lamina::speech
