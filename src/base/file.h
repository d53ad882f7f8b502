#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

// Every failure here is an Error that names the path and the system's reason.
namespace lamina {

// A regular file, open for reading from any thread.
class File {
 public:
  explicit File(std::filesystem::path path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  uint64_t size() const { return size_; }

  // Fills all of `out`, or fails.
  void read(uint64_t offset, std::span<std::byte> out) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  uint64_t size_ = 0;
};

inline constexpr size_t kLargestText = size_t{256} << 20;

// The bytes of a file or a pipe, unchanged. More than `limit` is an Error.
std::string read_bytes(const std::filesystem::path& path, size_t limit = kLargestText);

// As read_bytes, without the byte-order mark that some editors write. UTF-16 is an Error.
std::string read_text(const std::filesystem::path& path, size_t limit = kLargestText);

// Readers see the old content or the new, never a part. Only the owner can read a `secret` file.
void write_atomically(const std::filesystem::path& path, std::string_view content, bool secret = false);

}  // namespace lamina
