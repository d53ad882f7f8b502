#include "base/private_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/error.h"

namespace lamina {

void make_private_folder(const std::filesystem::path& folder) {
  try {
    if (std::filesystem::is_directory(folder)) return;
    std::filesystem::create_directories(folder);
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
  } catch (const std::filesystem::filesystem_error& error) {
    fail("{}: cannot make this folder: {}", folder.string(), error.code().message());
  }
}

void write_private_file(const std::filesystem::path& path, std::span<const std::byte> content) {
  std::string draft = path.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);  // with mode 0600
  if (descriptor < 0) fail("{}: cannot write it: {}", path.string(), std::generic_category().message(errno));
  while (!content.empty()) {
    const ssize_t count = write(descriptor, content.data(), content.size());
    if (count < 0 && errno != EINTR) break;
    if (count > 0) content = content.subspan(count);
  }
  if (close(descriptor) == 0 && content.empty() && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const int code = errno;
  unlink(draft.c_str());
  fail("{}: cannot write it: {}", path.string(), std::generic_category().message(code));
}

}  // namespace lamina
