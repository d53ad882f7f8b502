#include "formats/hub/listing.h"

#include <nlohmann/json.hpp>

#include "formats/hub/http.h"
#include "formats/json_file.h"
#include "formats/relative_path.h"

namespace lamina::hub {
namespace {

using nlohmann::json;

// Most often it is the page of a proxy or a captive portal.
[[noreturn]] void fail_on_answer() { throw Unreachable("the answer is not that of a model hub"); }

json parse_answer(std::string answer) {
  try {
    return parse_json(std::move(answer));
  } catch (const Error&) {
    fail_on_answer();
  }
}

bool is_hex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::string text_at(const json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || !found->is_string()) fail_on_answer();
  return found->get<std::string>();
}

}  // namespace

bool is_commit(std::string_view text) { return is_hex(text, 40); }

std::string parse_commit(std::string answer) {
  std::string commit = text_at(parse_answer(std::move(answer)), "sha");
  if (!is_commit(commit)) fail_on_answer();
  return commit;
}

void parse_files(std::string answer, Listing& listing) {
  const json entries = parse_answer(std::move(answer));
  if (!entries.is_array()) fail_on_answer();
  for (const json& entry : entries) {
    const std::string name = text_at(entry, "path");
    if (text_at(entry, "type") != "file" || !stays_inside(name)) continue;
    const auto size = entry.find("size");
    if (size == entry.end() || !size->is_number_unsigned()) fail_on_answer();
    const auto large = entry.find("lfs");
    const bool is_large = large != entry.end() && large->is_object();
    std::string hash = text_at(is_large ? *large : entry, "oid");
    if (!is_hex(hash, is_large ? 64 : 40)) hash.clear();
    listing.files[name] = {name, size->get<uint64_t>(), std::move(hash)};
  }
}

}  // namespace lamina::hub
