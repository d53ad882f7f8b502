#include "formats/gguf/gguf.h"

#include "base/error.h"
#include "base/folder.h"
#include "formats/gguf/part.h"
#include "formats/gguf/part_name.h"

namespace lamina::gguf {
namespace {

std::optional<int64_t> integer_of(const Checkpoint& part, std::string_view key) {
  return within(part.path.string(), [&] { return part.metadata.integer(key); });
}

void check_place(const Checkpoint& part, int number, int count) {
  if (integer_of(part, "split.no") != number - 1 || integer_of(part, "split.count") != count) {
    fail("{}: its content is not part {} of {}; download it again", part.path.string(), number, count);
  }
}

Checkpoint read_sibling(const std::filesystem::path& folder, const PartName& name, int number) {
  const std::filesystem::path path = folder / name.name_of(number);
  if (!is_present(path)) {
    fail("{}: part {} of {} is missing; put all parts in one folder", path.string(), number, name.count);
  }
  Checkpoint part = read_part(path);
  check_place(part, number, name.count);
  return part;
}

}  // namespace

Checkpoint open(const std::filesystem::path& path) {
  Checkpoint named = read_part(path);
  const int64_t count = integer_of(named, "split.count").value_or(1);
  if (count <= 1) return named;  // merging leaves 0

  const auto name = PartName::parse(path.filename().string());
  if (!name) {
    fail("{}: one of {} parts, which need names like NAME-00001-of-{:05}.gguf", path.string(), count, count);
  }
  check_place(named, name->number, name->count);
  Checkpoint whole = name->number == 1 ? std::move(named) : read_sibling(path.parent_path(), *name, 1);
  for (int number = 2; number <= name->count; ++number) {
    whole.take_tensors(read_sibling(path.parent_path(), *name, number));
  }
  const auto found = static_cast<int64_t>(whole.tensors.size() + whole.unreadable.size());
  if (const int64_t wanted = integer_of(whole, "split.tensors.count").value_or(found); wanted != found) {
    fail("{}: the parts hold {} tensors in place of {}; they come from different models", path.string(), found, wanted);
  }
  return whole;
}

}  // namespace lamina::gguf
