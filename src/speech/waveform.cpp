#include "speech/waveform.h"

#include <kiss_fftr.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>

#include "base/error.h"

namespace lamina::speech {
namespace {

constexpr size_t kOverlap = 4;
constexpr float kLargestMagnitude = 100;  // the model was trained with this limit

// Hann's, in its periodic form.
std::vector<float> window_of(size_t length) {
  std::vector<float> window(length);
  for (size_t i = 0; i < length; ++i) {
    const double sine = std::sin(std::numbers::pi * static_cast<double>(i) / static_cast<double>(length));
    window[i] = static_cast<float>(sine * sine);
  }
  return window;
}

}  // namespace

std::vector<float> waveform(std::span<const float> spectra, size_t width) {
  if (width <= 2 || (width - 2) % (2 * kOverlap) != 0) {
    fail("the vocoder gives {} values for a frame, and they must be 2 more than a multiple of {}", width, 2 * kOverlap);
  }
  if (!std::all_of(spectra.begin(), spectra.end(), [](float value) { return std::isfinite(value); })) {
    fail("the vocoder's output is not finite; its file may be damaged");
  }
  const size_t length = width - 2;
  const size_t hop = length / kOverlap;
  const size_t frames = spectra.size() / width;
  const std::vector<float> window = window_of(length);
  const std::unique_ptr<kiss_fftr_state, void (*)(void*)> plan(
      kiss_fftr_alloc(static_cast<int>(length), /*inverse_fft=*/1, nullptr, nullptr), kiss_fftr_free);
  if (!plan) throw std::bad_alloc();

  std::vector<float> sums(frames * hop + length);
  std::vector<float> weights(sums.size());
  std::vector<kiss_fft_cpx> bins(width / 2);
  std::vector<float> frame(length);
  for (size_t index = 0; index < frames; ++index) {
    const std::span<const float> row = spectra.subspan(index * width, width);
    for (size_t bin = 0; bin < bins.size(); ++bin) {
      const float magnitude = std::min(std::exp(row[bin]), kLargestMagnitude) / static_cast<float>(length);
      const float phase = row[bins.size() + bin];
      bins[bin] = {magnitude * std::cos(phase), magnitude * std::sin(phase)};
    }
    kiss_fftri(plan.get(), bins.data(), frame.data());
    for (size_t i = 0; i < length; ++i) {
      sums[index * hop + i] += window[i] * frame[i];
      weights[index * hop + i] += window[i] * window[i];
    }
  }

  // Each frame stands for the hop at its middle.
  const size_t margin = (length - hop) / 2;
  std::vector<float> samples(frames * hop);
  for (size_t i = 0; i < samples.size(); ++i) samples[i] = sums[margin + i] / weights[margin + i];
  return samples;
}

}  // namespace lamina::speech
