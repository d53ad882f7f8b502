#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "base/error.h"

namespace lamina {
namespace {

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail_on(const std::filesystem::path& path, std::string_view action, int code = errno) {
  fail("{}: cannot {}: {}", path.string(), action, std::generic_category().message(code));
}

}  // namespace

File::File(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_on(path_, "open it");
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail("{}: not a regular file", path_.string());
  }
  size_ = status.st_size;
}

File::~File() { close(descriptor_); }

void File::read(uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_on(path_, "read it");
    if (count == 0) fail("{}: the file is cut off before byte {}; download it again", path_.string(), offset);
    offset += count;
    out = out.subspan(count);
  }
}

std::string read_bytes(const std::filesystem::path& path, size_t limit) {
  const Stream stream(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!stream) fail_on(path, "open it");
  std::string content;
  std::array<char, 1 << 16> buffer;
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), stream.get())) {
    if (content.size() + count > limit) fail("{}: larger than the limit of {} bytes", path.string(), limit);
    content.append(buffer.data(), count);
  }
  if (std::ferror(stream.get()) != 0) fail_on(path, "read it");
  return content;
}

std::string read_text(const std::filesystem::path& path, size_t limit) {
  std::string text = read_bytes(path, limit);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail("{}: the text is UTF-16; save it as UTF-8", path.string());
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

void write_atomically(const std::filesystem::path& path, std::string_view content, bool secret) {
  const std::string draft = fmt::format("{}.{:08x}.partial", path.string(), std::random_device()());
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, secret ? 0600 : 0666);
  if (descriptor < 0) fail_on(path, "write it");
  const Stream stream(fdopen(descriptor, "wb"), std::fclose);
  const bool done = stream && std::fwrite(content.data(), 1, content.size(), stream.get()) == content.size() &&
                    std::fflush(stream.get()) == 0 && fsync(descriptor) == 0 &&
                    std::rename(draft.c_str(), path.c_str()) == 0;
  if (done) return;
  const int code = errno;
  unlink(draft.c_str());
  fail_on(path, "write it", code);
}

}  // namespace lamina
