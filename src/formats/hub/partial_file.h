#pragma once

#include <functional>
#include <memory>

#include "base/growing_file.h"
#include "formats/hub/listing.h"

struct evp_md_ctx_st;

namespace lamina::hub {

// The bytes of a download so far, on the disk and hashed.
class PartialFile {
 public:
  // Takes up what an earlier run left at `path`, and tells `on_hashed` how far it has come with that.
  PartialFile(const std::filesystem::path& path, RemoteFile remote, const std::function<void(uint64_t)>& on_hashed);

  uint64_t size() const { return file_.size(); }
  void append(std::string_view bytes);
  void clear();

  // Moves the file to `path` if it has the listed hash, and otherwise empties it.
  bool finish_as(const std::filesystem::path& path);

 private:
  void start_hash();

  RemoteFile remote_;
  GrowingFile file_;
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> hash_;
};

}  // namespace lamina::hub
