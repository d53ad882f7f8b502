#include "formats/safetensors/safetensors.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/folder.h"
#include "formats/json_file.h"
#include "formats/relative_path.h"
#include "formats/stored_tensor.h"
#include "formats/wrong_download.h"

namespace lamina::safetensors {
namespace {

using nlohmann::json;

constexpr uint64_t kLargestHeader = 100'000'000;  // the format's own limit

// A file is the header's length in eight bytes, the header in JSON, and the data.
std::string read_header(const File& file) {
  const std::string opening = opening_of(file);
  refuse_wrong_download(opening);
  uint64_t length = 0;
  if (file.size() <= sizeof length) fail("the file is cut off; download it again");
  file.read(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length > kLargestHeader && length <= file.size() && opening[sizeof length] == '{') {
    fail("the header is larger than the format's limit of {} MB", kLargestHeader / 1'000'000);
  }
  if (length > kLargestHeader || length == 0) {
    fail("not a safetensors file: it starts with {}; download it again", quote(opening.substr(0, 24)));
  }
  if (length > file.size() - sizeof length) {
    fail("the file is cut off: it ends after {} bytes, inside its header; download it again", file.size());
  }
  std::string header(length, '\0');
  file.read(sizeof length, std::as_writable_bytes(std::span(header)));
  return header;
}

// A parsed object keeps only the last of equal keys. This pass keeps no value.
void require_unique_names(const std::string& header) {
  std::set<std::string> names;
  const auto note = [&](int depth, json::parse_event_t event, const json& parsed) {
    if (depth == 1 && event == json::parse_event_t::key && !names.insert(parsed.get<std::string>()).second) {
      fail("the tensor {} appears twice; the file is damaged", quote(parsed.get<std::string>()));
    }
    return depth == 0;
  };
  std::ignore = json::parse(header, note, /*allow_exceptions=*/false);
}

std::optional<std::vector<size_t>> sizes_at(const json& fields, const char* key) {
  const auto list = fields.find(key);
  if (list == fields.end() || !list->is_array()) return std::nullopt;
  if (!std::all_of(list->begin(), list->end(), std::mem_fn(&json::is_number_unsigned))) return std::nullopt;
  return list->get<std::vector<size_t>>();
}

std::optional<StorageType> float_type_of(std::string_view dtype) {
  const auto type = storage_type_named(dtype);
  return type && !is_quantized(*type) ? type : std::nullopt;
}

// 0 for a type that nobody decodes.
size_t value_bytes_of(std::string_view dtype) {
  if (const auto type = float_type_of(dtype)) return bytes_for(*type, 1);
  if (dtype == "I64") return sizeof(int64_t);
  return dtype == "U8" || dtype == "I8" || dtype.starts_with("F8_") ? 1 : 0;
}

struct Listing {
  std::string dtype;
  std::vector<size_t> shape;  // in GGUF's order
  Extent extent;
};

Listing listing_of(std::string_view name, const json& fields) {
  const auto shape = sizes_at(fields, "shape");
  const auto range = sizes_at(fields, "data_offsets");
  const auto dtype = fields.find("dtype");
  if (!shape || !range || range->size() != 2 || range->front() > range->back() || dtype == fields.end() ||
      !dtype->is_string()) {
    fail("the tensor {} lacks a sound dtype, shape or data_offsets; the file is damaged", quote(name));
  }
  check_dimensions(name, shape->size());
  Listing listing{.dtype = dtype->get<std::string>(),
                  .shape = {shape->rbegin(), shape->rend()},
                  .extent = {name, range->front(), range->back() - range->front()}};
  const size_t value_bytes = value_bytes_of(listing.dtype);
  if (value_bytes != 0 && count_values(name, listing.shape) * value_bytes != listing.extent.bytes) {
    fail("the shape of the tensor {} does not fit its data_offsets; the file is damaged", quote(name));
  }
  return listing;
}

void add_tensor(const std::shared_ptr<const File>& file, uint64_t data_start, const Listing& listing, Archive& shard) {
  const std::string name(listing.extent.name);
  if (const auto type = float_type_of(listing.dtype)) {
    shard.tensors.emplace(name, stored_in(file, data_start, listing.extent.offset, {name, listing.shape, *type}));
    return;
  }
  require_in_file(*file, data_start, listing.extent);
  shard.unreadable.emplace(name, quote(listing.dtype));
  if (value_bytes_of(listing.dtype) == 0) return;
  const auto read = [file, start = data_start + listing.extent.offset, bytes = listing.extent.bytes](
                        uint64_t offset, std::span<std::byte> out) {
    if (offset + out.size() > bytes) throw std::logic_error("reading past a tensor's last row");
    file->read(start + offset, out);
  };
  shard.raw.emplace(name, RawTensor{listing.dtype, listing.shape, read});
}

// The format gives each byte of the data to exactly one tensor.
void require_exact_cover(const std::vector<Extent>& extents, uint64_t data_bytes) {
  require_apart(extents);
  for (const Extent& extent : extents) data_bytes -= extent.bytes;
  if (data_bytes != 0)
    fail("{} of its bytes belong to no tensor; the file is damaged, so download it again", data_bytes);
}

}  // namespace

Archive open(const std::filesystem::path& path) {
  const auto file = std::make_shared<const File>(path);
  return within(path.string(), [&] {
    const std::string text = read_header(*file);
    const uint64_t data_start = sizeof(uint64_t) + text.size();
    const json header = parse_json(text);
    if (!header.is_object()) fail("the header is not a JSON object; the file is damaged");
    require_unique_names(text);
    Archive shard{{.path = path}};
    std::vector<Extent> extents;
    for (const auto& [name, fields] : header.get_ref<const json::object_t&>()) {
      if (name == "__metadata__") continue;
      const Listing listing = listing_of(name, fields);
      add_tensor(file, data_start, listing, shard);
      extents.push_back(listing.extent);
    }
    require_exact_cover(extents, file->size() - data_start);
    return shard;
  });
}

std::set<std::string> shard_names(const std::filesystem::path& index) {
  const json content = read_json(index);
  const auto places = content.find("weight_map");
  if (places == content.end() || !places->is_object() || places->empty()) {
    fail("{}: the index has no weight_map; download it again", index.string());
  }
  std::set<std::string> names;
  for (const json& place : *places) {
    const std::string name = place.is_string() ? place.get<std::string>() : place.dump();
    if (!place.is_string() || !stays_inside(name)) {
      fail("{}: the shard {} is not a file inside the model's folder", index.string(), quote(name));
    }
    names.insert(name);
  }
  return names;
}

Archive open_shards(const std::filesystem::path& index) {
  Archive whole{{.path = index}};
  for (const std::string& name : shard_names(index)) {
    const std::filesystem::path path = index.parent_path() / name;
    if (!is_present(path)) fail("{}: this shard is missing; put all shards in one folder", path.string());
    Archive shard = open(path);
    whole.raw.merge(shard.raw);
    whole.take_tensors(std::move(shard));
  }
  return whole;
}

}  // namespace lamina::safetensors
