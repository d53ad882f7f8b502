#pragma once

#include <span>

#include "base/streams.h"

namespace lamina::cli {

// A matrix of float32 in NumPy's format, written as its rows come.
class NpyWriter {
 public:
  // Empties the file. Past the `promised_rows`, the header is corrected after each append, so the file is always whole;
  // a pipe does not allow that.
  NpyWriter(const std::filesystem::path& path, size_t width, size_t promised_rows = 0);

  void append(std::span<const float> rows);

 private:
  std::string header(size_t rows) const;

  Writer file_;
  size_t width_;
  size_t promised_rows_;
  size_t rows_ = 0;
};

}  // namespace lamina::cli
