#include "formats/codebook_blocks.h"

#include "formats/codebook_digits.h"

namespace lamina::codebooks {
namespace {

template <const std::string_view& kDigits, size_t kColumns>
constexpr auto entries_of() {
  constexpr size_t kBits = 16 / kColumns;
  std::array<uint32_t, kDigits.size() / 4> entries{};
  for (size_t n = 0; n < entries.size(); ++n) {
    uint32_t ranks = 0;
    for (const char digit : kDigits.substr(4 * n, 4)) ranks = 16 * ranks + digit - (digit < 'a' ? '0' : 'a' - 10);
    uint32_t entry = 0;
    for (size_t i = 0; i < kColumns; ++i) entry |= (ranks >> kBits * i) % (1 << kBits) << (i % 4 * 8 + i / 4 * 4);
    entries[n] = entry;
  }
  return entries;
}

}  // namespace

constexpr std::array<uint32_t, 2048> kIq1S = entries_of<digits::kIq1S, 8>();
constexpr std::array<uint32_t, 256> kIq2Xxs = entries_of<digits::kIq2Xxs, 8>();
constexpr std::array<uint32_t, 512> kIq2Xs = entries_of<digits::kIq2Xs, 8>();
constexpr std::array<uint32_t, 1024> kIq2S = entries_of<digits::kIq2S, 8>();
constexpr std::array<uint32_t, 256> kIq3Xxs = entries_of<digits::kIq3Xxs, 4>();
constexpr std::array<uint32_t, 512> kIq3S = entries_of<digits::kIq3S, 4>();

}  // namespace lamina::codebooks
