#pragma once

#include <filesystem>

namespace lamina {

// An advisory lock between threads and processes, the kind that flock(1) takes. It ends with this object, or with its
// process however that ends.
class FileLock {
 public:
  explicit FileLock(std::filesystem::path path) : path_(std::move(path)) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock() { release(); }

  // False while another holds the lock. Makes the file if there is none.
  bool try_lock();

 private:
  void release();

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace lamina
