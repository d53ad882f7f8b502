#include "memory/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <bit>

namespace lamina {
namespace {

Digest hash(std::span<const std::byte> bytes) {
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data(), bytes.size()));
  return std::bit_cast<Digest>(canonical);
}

}  // namespace

Digest Digest::then(std::span<const std::byte> more) const {
  const std::array<Digest, 2> pair = {*this, hash(more)};
  return hash(std::as_bytes(std::span(pair)));
}

std::string Digest::hex() const {
  std::string text;
  for (const std::byte byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned>(byte));
  return text;
}

}  // namespace lamina
