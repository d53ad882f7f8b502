#pragma once

#include <filesystem>
#include <memory>
#include <span>

struct sf_private_tag;

namespace lamina::speech {

// One channel of 16 bits at kSampleRate. The file is whole after each append, so it survives the program's sudden end.
class WavFile {
 public:
  explicit WavFile(std::filesystem::path path);  // empties the file

  // Samples beyond -1 and 1 are clipped.
  void append(std::span<const float> samples);

  double seconds() const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<sf_private_tag, int (*)(sf_private_tag*)> file_;
  size_t samples_ = 0;
};

}  // namespace lamina::speech
