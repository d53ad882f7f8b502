#pragma once

#include <span>
#include <string>

namespace lamina::speech {

enum class AudioFormat { pcm, wav, flac, opus, mp3 };

// A whole file of one channel at kSampleRate; pcm is WAV's samples, 16 bits with the low byte first, without a header.
// Samples beyond -1 and 1 are clipped. A format that this system's libsndfile cannot write is an Error.
std::string encode_audio(std::span<const float> samples, AudioFormat format);

}  // namespace lamina::speech
