#include "base/growing_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <system_error>

#include "base/error.h"

namespace lamina {

GrowingFile::GrowingFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to_write();
  size_ = std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0);
}

GrowingFile::~GrowingFile() { close(descriptor_); }

void GrowingFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_write();
    size_ += count;
    bytes.remove_prefix(count);
  }
}

void GrowingFile::clear() {
  if (ftruncate(descriptor_, 0) != 0) fail_to_write();
  size_ = 0;
}

void GrowingFile::finish_as(const std::filesystem::path& path) {
  if (fsync(descriptor_) != 0 || std::rename(path_.c_str(), path.c_str()) != 0) fail_to_write();
  path_ = path;
}

void GrowingFile::fail_to_write() const {
  const int code = errno;
  fail("{}: cannot write it: {}", path_.string(), std::generic_category().message(code));
}

}  // namespace lamina
