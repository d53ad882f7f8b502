#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace lamina::hub {

struct RemoteFile {
  std::string name;
  uint64_t size = 0;
  // In hex: the SHA-256 of a large file, or git's SHA-1 of a small one. Empty where a gated model withholds it.
  std::string hash;
};

// A repository's main branch. The commit, the names and the hashes are all safe in a path.
struct Listing {
  std::string commit;
  std::map<std::string, RemoteFile> files;
};

bool is_commit(std::string_view text);

// Each reads an answer of the hub's API, and fails on anything else.
std::string parse_commit(std::string answer);
void parse_files(std::string answer, Listing& listing);

}  // namespace lamina::hub
