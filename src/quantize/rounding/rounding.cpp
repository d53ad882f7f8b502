#include "quantize/rounding/rounding.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "base/half.h"
#include "quantize/rounding/packing.h"

namespace lamina::rounding {
namespace {

struct Encoder {
  StorageType type;
  void (*store)(const Fields& fields, std::byte* bytes);
  Scheme scheme;
};

template <typename Block>
void store_as(const Fields& fields, std::byte* bytes) {
  Block block{};
  pack(fields, block);
  std::memcpy(bytes, &block, sizeof block);
}

// clang-format off
constexpr std::array kEncoders = {
    Encoder{StorageType::q8_0, store_as<blocks::Q8_0>, {.levels = {-127, 127}, .overshoot = {-8, 0.5}, .tries = 6}},
    Encoder{StorageType::q4_0, store_as<blocks::Q4_0>, {.levels = {-8, 7}, .overshoot = {-1.1, 0.9}, .tries = 4}},
    Encoder{StorageType::q5_0, store_as<blocks::Q5_0>, {.levels = {-16, 15}, .overshoot = {-1.5, 0.7}, .tries = 4}},
    Encoder{StorageType::q5_1, store_as<blocks::Q5_1>,
            {.levels = {0, 31}, .has_offsets = true, .overshoot = {-1, 0.6}, .tries = 3}},
    Encoder{StorageType::q2_k, store_as<blocks::Q2_K>,
            {.groups = 16, .group_size = 16, .levels = {0, 3}, .has_offsets = true, .factors = {0, 15},
             .overshoot = {-0.3, 0.9}, .tries = 3, .nearby = {-1, 1}}},
    Encoder{StorageType::q3_k, store_as<blocks::Q3_K>,
            {.groups = 16, .group_size = 16, .levels = {-4, 3}, .factors = {-32, 31},
             .overshoot = {-0.8, 0.8}, .tries = 4, .tries_both_signs = true, .nearby = {-1, 1}}},
    Encoder{StorageType::q4_k, store_as<blocks::Q4_K>,
            {.groups = 8, .levels = {0, 15}, .has_offsets = true, .factors = {0, 63},
             .overshoot = {-0.8, 0.8}, .tries = 4, .nearby = {-1, 1}}},
    Encoder{StorageType::q5_k, store_as<blocks::Q5_K>,
            {.groups = 8, .levels = {0, 31}, .has_offsets = true, .factors = {0, 63},
             .overshoot = {-1.1, 0.7}, .tries = 4, .nearby = {-1, 1}}},
    Encoder{StorageType::q6_k, store_as<blocks::Q6_K>,
            {.groups = 16, .group_size = 16, .levels = {-32, 31}, .factors = {-128, 127}, .nearby = {-2, 13}}},
    Encoder{StorageType::iq4_nl, store_as<blocks::IQ4_NL>,
            {.levels = {-127, 113}, .is_uneven = true, .overshoot = {-24, 18}, .tries = 7, .tries_both_signs = true}},
    Encoder{StorageType::iq4_xs, store_as<blocks::IQ4_XS>,
            {.groups = 8, .levels = {-127, 113}, .is_uneven = true, .factors = {-32, 31},
             .overshoot = {-24, 18}, .tries = 7, .tries_both_signs = true, .nearby = {-1, 1}}},
};
// clang-format on

const Encoder& encoder_of(StorageType type) {
  const auto* found = std::ranges::find(kEncoders, type, &Encoder::type);
  if (found == kEncoders.end()) throw std::logic_error("a storage type without an encoder");
  return *found;
}

// Large weights count for more than their error says: least squares alone would clip and shrink them.
void weigh(std::span<const Floats> values, std::span<const float> importance, std::span<Floats> weights) {
  Floats total{};
  for (const Floats value : values) total += size_of(value);
  const Floats unit = ratio(in_all(static_cast<float>(values.size())), total);
  for (size_t i = 0; i < values.size(); ++i) weights[i] = 1 + size_of(values[i]) * unit;
  for (size_t i = 0; i < importance.size(); ++i) weights[i] *= importance[i];
}

void take_row(const Scheme& scheme, const Fit& fit, size_t row, Fields& fields) {
  fields.scale = to_f16(fit.scale[row]);
  fields.minimum = to_f16(fit.minimum[row]);
  for (size_t group = 0; group < scheme.groups; ++group) {
    fields.factors[group] = static_cast<int>(fit.factors[group][row]);
    fields.offsets[group] = static_cast<int>(fit.offsets[group][row]);
  }
  for (size_t i = 0, size = scheme.block_size(); i < size; i += 4) {
    const Integers four = fit.codes[i] | fit.codes[i + 1] << 8 | fit.codes[i + 2] << 16 | fit.codes[i + 3] << 24;
    const int32_t own = four[row];
    std::memcpy(&fields.codes[i], &own, sizeof own);
  }
}

// Up to kRows rows. Spare lanes repeat the last.
void round_side_by_side(const Encoder& encoder, std::span<const float> rows, size_t columns,
                        std::span<const float> importance, std::byte* bytes) {
  const size_t count = rows.size() / columns;
  const size_t size = encoder.scheme.block_size();
  const size_t block_bytes = traits_of(encoder.type).block_bytes;
  const size_t row_bytes = columns / size * block_bytes;
  std::array<const float*, kRows> lanes;
  for (size_t row = 0; row < kRows; ++row) lanes[row] = &rows[std::min(row, count - 1) * columns];

  std::array<Floats, kLongestBlock> values;
  std::array<Floats, kLongestBlock> weights;
  Fit fit{};
  Fields fields{};
  for (size_t first = 0; first < columns; first += size, bytes += block_bytes) {
    for (size_t i = 0, at = first; i < size; ++i, ++at) {
      values[i] = Floats{lanes[0][at], lanes[1][at], lanes[2][at], lanes[3][at]};
    }
    weigh({values.data(), size}, importance.empty() ? importance : importance.subspan(first, size), weights);
    fit_block(encoder.scheme, {values.data(), size}, {weights.data(), size}, fit);
    for (size_t row = 0; row < count; ++row) {
      take_row(encoder.scheme, fit, row, fields);
      encoder.store(fields, bytes + row * row_bytes);
    }
  }
}

}  // namespace

void round_rows(StorageType type, std::span<const float> values, size_t columns, std::span<const float> importance,
                Effort effort, std::span<std::byte> bytes) {
  // With eight bits a search gains too little for its time, as a rule.
  const bool is_plain = !is_quantized(type) || (type == StorageType::q8_0 && effort == Effort::usual);
  if (is_plain) return encode(type, values, bytes);

  Encoder encoder = encoder_of(type);
  if (effort == Effort::high && encoder.scheme.tries > 1) {
    encoder.scheme.tries += encoder.scheme.has_offsets ? 1 : encoder.scheme.tries;
  }
  const size_t run = kRows * columns;
  for (size_t done = 0; done < values.size(); done += run) {
    round_side_by_side(encoder, values.subspan(done, std::min(run, values.size() - done)), columns, importance,
                       &bytes[bytes_for(type, done)]);
  }
}

}  // namespace lamina::rounding
