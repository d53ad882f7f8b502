#include "server/service/adapters.h"

#include "server/service/fields.h"

namespace lamina::server {

void Adapters::read_strengths(const Field& list, AdapterFile::Kind kind, std::span<float> strengths) const {
  constexpr double kMostStrength = 1000;
  std::vector<float*> by_id;
  for (size_t index = 0; index < files_.size(); ++index) {
    if (files_[index].kind == kind) by_id.push_back(&(strengths[index] = 0));
  }
  for (const Field& entry : list.items()) {
    if (by_id.empty()) entry.refuse("the server was started with none");
    const int64_t id = *entry["id"].required().integer(0, std::ssize(by_id) - 1);
    *by_id[id] = *entry["scale"].required().number(-kMostStrength, kMostStrength);
  }
}

}  // namespace lamina::server
