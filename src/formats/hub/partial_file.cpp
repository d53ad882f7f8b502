#include "formats/hub/partial_file.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/file.h"

namespace lamina::hub {

PartialFile::PartialFile(const std::filesystem::path& path, RemoteFile remote,
                         const std::function<void(uint64_t)>& on_hashed)
    : remote_(std::move(remote)), file_(path), hash_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (size() > remote_.size) file_.clear();
  start_hash();
  const File earlier(path);
  std::vector<std::byte> buffer;
  for (uint64_t done = 0; done < size(); done += buffer.size()) {
    on_hashed(done);
    buffer.resize(std::min<uint64_t>(size() - done, 1 << 20));
    earlier.read(done, buffer);
    EVP_DigestUpdate(hash_.get(), buffer.data(), buffer.size());
  }
}

void PartialFile::start_hash() {
  const bool is_git_blob = remote_.hash.size() == 40;
  if (!hash_ || EVP_DigestInit_ex(hash_.get(), is_git_blob ? EVP_sha1() : EVP_sha256(), nullptr) != 1) {
    fail("OpenSSL cannot hash {}", remote_.name);
  }
  const std::string git_header = fmt::format("blob {}", remote_.size) + '\0';
  if (is_git_blob) EVP_DigestUpdate(hash_.get(), git_header.data(), git_header.size());
}

void PartialFile::append(std::string_view bytes) {
  file_.append(bytes);
  EVP_DigestUpdate(hash_.get(), bytes.data(), bytes.size());
}

void PartialFile::clear() {
  file_.clear();
  start_hash();
}

bool PartialFile::finish_as(const std::filesystem::path& path) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  EVP_DigestFinal_ex(hash_.get(), digest.data(), &length);
  std::string hex;
  for (unsigned i = 0; i < length; ++i) hex += fmt::format("{:02x}", digest[i]);
  if (hex != remote_.hash) {
    clear();
    return false;
  }
  file_.finish_as(path);
  return true;
}

}  // namespace lamina::hub
