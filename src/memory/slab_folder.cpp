#include "memory/slab_folder.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/private_files.h"
#include "memory/digest.h"

namespace lamina {
namespace {

// A file is this mark, then the digest of its name and the slab, then the slab.
constexpr std::string_view kMark = "lamina cache v1\n";
constexpr size_t kHeaderBytes = kMark.size() + sizeof(Digest);
constexpr std::string_view kExtension = ".lamina-cache";

// The folder is measured whenever this share of the limit has been written, which also bounds how far another
// process can take it past the limit.
constexpr uint64_t kMeasurementsPerLimit = 16;

std::array<std::byte, kHeaderBytes> header_for(const std::string& name, std::span<const std::byte> content) {
  std::array<std::byte, kHeaderBytes> header;
  const auto mark = std::as_bytes(std::span(kMark));
  const Digest digest = Digest().then(name).then(content);
  std::copy(digest.bytes.begin(), digest.bytes.end(), std::copy(mark.begin(), mark.end(), header.begin()));
  return header;
}

bool read_if_sound(const File& file, const std::string& name, Slab& slab) {
  if (file.size() != kHeaderBytes + slab.size()) return false;
  std::array<std::byte, kHeaderBytes> header;
  std::vector<std::byte> content(slab.size());
  file.read(0, header);
  file.read(kHeaderBytes, content);
  if (header != header_for(name, content)) return false;
  slab.load(content);
  return true;
}

}  // namespace

SlabFolder::SlabFolder(std::filesystem::path folder, uint64_t limit) : folder_(std::move(folder)), limit_(limit) {
  make_private_folder(folder_);
  make_room(0);
}

std::filesystem::path SlabFolder::path_of(const std::string& name) const { return (folder_ / name) += kExtension; }

uint64_t SlabFolder::limit_for(uint64_t slab_bytes, size_t files) {
  const uint64_t bytes = slab_bytes + files * kHeaderBytes;
  return bytes + bytes / (kMeasurementsPerLimit - 1);
}

bool SlabFolder::holds(const std::string& name) const {
  std::error_code error;
  return !ignored_.contains(name) && std::filesystem::exists(path_of(name), error);
}

SlabFolder::Reading SlabFolder::read(const std::string& name, Slab& slab) {
  try {
    if (read_if_sound(File(path_of(name)), name, slab)) return Reading::done;
  } catch (const Error&) {
    if (!holds(name)) return Reading::missing;  // another process has just evicted it
  }
  std::error_code error;
  std::filesystem::remove(path_of(name), error);
  if (error) ignored_.insert(name);
  return Reading::damaged;
}

void SlabFolder::keep(const std::string& name, const Slab& slab, Time used) {
  const std::filesystem::path path = path_of(name);
  std::error_code error;
  std::filesystem::last_write_time(path, used, error);
  if (error != std::errc::no_such_file_or_directory) return;

  try {
    std::vector<std::byte> bytes(kHeaderBytes + slab.size());
    const std::span content = std::span(bytes).subspan(kHeaderBytes);
    slab.save(content);
    std::copy_n(header_for(name, content).begin(), kHeaderBytes, bytes.begin());
    if (bytes.size() > allowance_) make_room(bytes.size());
    allowance_ -= bytes.size();
    write_private_file(path, bytes);
    std::filesystem::last_write_time(path, used, error);
  } catch (const std::exception& failure) {
    if (!has_warned_) warn("{}; going on without adding to the disk cache", failure.what());
    has_warned_ = true;
  }
}

void SlabFolder::make_room(uint64_t bytes) {
  struct Found {
    Time used;
    uint64_t bytes;
    std::filesystem::path path;
  };
  make_private_folder(folder_);  // it may be deleted at any time
  std::vector<Found> files;
  uint64_t total = 0;
  for (const std::string& name : names_in(folder_)) {
    if (name.find(kExtension) == std::string::npos) continue;  // the draft of a killed process counts, and ages out
    std::error_code error;
    const Time used = std::filesystem::last_write_time(folder_ / name, error);
    const uint64_t size = std::filesystem::file_size(folder_ / name, error);
    if (error) continue;
    files.push_back({used, size, folder_ / name});
    total += size;
  }
  std::sort(files.begin(), files.end(), [](const Found& a, const Found& b) { return a.used < b.used; });

  allowance_ = std::max(bytes, limit_ / kMeasurementsPerLimit);
  for (auto file = files.begin(); file != files.end() && total + allowance_ > limit_; ++file) {
    std::error_code error;
    std::filesystem::remove(file->path, error);
    total -= file->bytes;
  }
}

}  // namespace lamina
