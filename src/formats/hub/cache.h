#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "formats/hub/listing.h"

namespace lamina::hub {

// One repository's place in the cache, laid out as huggingface_hub does it:
//
//   models--OWNER--NAME/blobs/HASH               a file's content, verified
//   models--OWNER--NAME/snapshots/COMMIT/FILE    a link to it
//   models--OWNER--NAME/refs/main                the commit that was pulled last
//   .locks/models--OWNER--NAME/HASH.lock         held while the blob and its links are made
class Cache {
 public:
  Cache(const std::filesystem::path& root, std::string repository);

  std::filesystem::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  std::filesystem::path blob(const RemoteFile& file) const { return folder_ / "blobs" / file.hash; }
  std::filesystem::path lock(const RemoteFile& file) const { return locks_ / (file.hash + ".lock"); }

  std::optional<std::string> main_commit() const;
  void set_main_commit(const std::string& commit) const;

  std::set<std::string> names_in(const std::string& commit) const;
  bool has_blob(const RemoteFile& file) const;
  bool has_in_snapshot(const std::string& commit, const RemoteFile& file) const;

  void make_folders() const;
  void link(const std::string& commit, const RemoteFile& file) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

}  // namespace lamina::hub
