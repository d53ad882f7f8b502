#include "speech/audio_encoding.h"

#include <sndfile.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/error.h"
#include "speech/waveform.h"

namespace lamina::speech {
namespace {

struct MemoryFile {
  std::string bytes;
  sf_count_t position = 0;

  static MemoryFile& at(void* file) { return *static_cast<MemoryFile*>(file); }
  static sf_count_t length(void* file) { return std::ssize(at(file).bytes); }
  static sf_count_t tell(void* file) { return at(file).position; }

  static sf_count_t seek(sf_count_t offset, int from, void* file) {
    return at(file).position = offset + (from == SEEK_SET ? 0 : from == SEEK_CUR ? tell(file) : length(file));
  }

  static sf_count_t write(const void* data, sf_count_t count, void* file) {
    auto& [bytes, position] = at(file);
    bytes.resize(std::max(length(file), position + count));
    std::copy_n(static_cast<const char*>(data), count, bytes.begin() + position);
    position += count;
    return count;
  }
};

int code_of(AudioFormat format) {
  switch (format) {
    case AudioFormat::pcm: return SF_FORMAT_RAW | SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE;
    case AudioFormat::wav: return SF_FORMAT_WAV | SF_FORMAT_PCM_16;
    case AudioFormat::flac: return SF_FORMAT_FLAC | SF_FORMAT_PCM_16;
    case AudioFormat::opus: return SF_FORMAT_OGG | SF_FORMAT_OPUS;
    case AudioFormat::mp3: return SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
  }
  return 0;
}

}  // namespace

std::string encode_audio(std::span<const float> samples, AudioFormat format) {
  std::vector<float> clipped(samples.begin(), samples.end());  // the lossy encoders would not
  for (float& sample : clipped) sample = std::clamp(sample, -1.0F, 1.0F);

  MemoryFile memory;
  SF_VIRTUAL_IO io{.get_filelen = MemoryFile::length,
                   .seek = MemoryFile::seek,
                   .write = MemoryFile::write,
                   .tell = MemoryFile::tell};
  SF_INFO info{.samplerate = kSampleRate, .channels = 1, .format = code_of(format)};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(sf_open_virtual(&io, SFM_WRITE, &info, &memory), sf_close);
  if (!file) fail("this system's libsndfile cannot write that format; ask for wav");
  sf_command(file.get(), SFC_SET_CLIPPING, nullptr, SF_TRUE);  // which also scales as WavFile does
  if (sf_write_float(file.get(), clipped.data(), std::ssize(clipped)) != std::ssize(clipped))
    fail("the sound could not be encoded: {}", sf_strerror(file.get()));
  file.reset();
  return std::move(memory.bytes);
}

}  // namespace lamina::speech
