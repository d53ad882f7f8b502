#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace lamina {

// A chain of 128-bit XXH3 hashes: each link is the hash of the link before it followed by the hash of the new bytes.
struct Digest {
  std::array<std::byte, 16> bytes{};

  [[nodiscard]] Digest then(std::span<const std::byte> more) const;
  [[nodiscard]] Digest then(std::string_view text) const { return then(std::as_bytes(std::span(text))); }
  std::string hex() const;
};

}  // namespace lamina
