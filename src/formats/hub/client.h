#pragma once

#include "formats/hub/http.h"
#include "formats/hub/listing.h"
#include "formats/hub/progress.h"

namespace lamina::hub {

class PartialFile;

// The hub's API for one repository, with retries.
class Client {
 public:
  Client(std::string repository, const Settings& settings, const ProgressCallback& progress);

  Listing list(int attempts);

  // Resumes `target`.incomplete, and renames it once it is verified. The caller holds the blob's lock.
  void download(const std::string& commit, const RemoteFile& file, const std::filesystem::path& target);

  // Sleeps, but lets the user cancel.
  void pause(std::chrono::milliseconds time, const RemoteFile& file = {}, uint64_t done = 0);

  [[noreturn]] void fail_as_gated() const;

 private:
  struct Page {
    std::string body;
    std::string next_query;
  };

  Page get_page(const std::string& path, int attempts);
  void get_rest(const std::string& commit, const RemoteFile& file, PartialFile& partial);
  void get_rest_once(const std::string& commit, const RemoteFile& file, PartialFile& partial);
  void check(const Response& response) const;
  void report(const RemoteFile& file, uint64_t done, bool at_once = false);

  std::string repository_;
  const Settings& settings_;
  const ProgressCallback& progress_;
  Http http_;
  std::chrono::steady_clock::time_point next_report_;
};

}  // namespace lamina::hub
