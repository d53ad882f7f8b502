#include "speech/wav_file.h"

#include <sndfile.h>

#include "base/error.h"
#include "speech/waveform.h"

namespace lamina::speech {
namespace {

constexpr size_t kMostSamples = size_t{kSampleRate} * 3600 * 24;  // the format counts bytes in 32 bits

}  // namespace

WavFile::WavFile(std::filesystem::path path) : path_(std::move(path)), file_(nullptr, sf_close) {
  SF_INFO format{.samplerate = kSampleRate, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  file_.reset(sf_open(path_.c_str(), SFM_WRITE, &format));
  if (!file_) fail("{}: {}", path_.string(), sf_strerror(nullptr));
  sf_command(file_.get(), SFC_SET_CLIPPING, nullptr, SF_TRUE);
  sf_command(file_.get(), SFC_SET_UPDATE_HEADER_AUTO, nullptr, SF_TRUE);
}

void WavFile::append(std::span<const float> samples) {
  if (samples_ + samples.size() > kMostSamples) fail("{}: a WAV file is full at 24 hours", path_.string());
  if (sf_write_float(file_.get(), samples.data(), std::ssize(samples)) != std::ssize(samples)) {
    fail("{}: {}", path_.string(), sf_strerror(file_.get()));
  }
  samples_ += samples.size();
}

double WavFile::seconds() const { return static_cast<double>(samples_) / kSampleRate; }

}  // namespace lamina::speech
