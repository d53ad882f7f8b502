#pragma once

#include <cstring>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/simd/native.h"

// Vectors of kLanes floats or int32, made of as many registers as that takes.
namespace lamina::cpu::LAMINA_ISA {

inline constexpr size_t kParts = kLanes / native::kRegisterLanes;

template <typename Register>
struct Vector {
  Register parts[kParts];
};

using Floats = Vector<native::Floats>;
using Ints = Vector<native::Ints>;

template <typename Make>
LAMINA_INLINE auto from_parts(Make make) -> Vector<decltype(make(0))> {
  if constexpr (kParts == 1) {
    return {{make(0)}};
  } else if constexpr (kParts == 2) {
    return {{make(0), make(1)}};
  } else {
    return {{make(0), make(1), make(2), make(3)}};
  }
}

// Applies a function of registers to vectors.
template <typename Function, typename... Vectors>
LAMINA_INLINE auto each(Function function, Vectors... vectors) {
  return from_parts([&](size_t part) { return function(vectors.parts[part]...); });
}

LAMINA_INLINE Floats spread(float value) {
  return from_parts([&](size_t) { return value - native::Floats{}; });
}
LAMINA_INLINE Ints spread(int32_t value) {
  return from_parts([&](size_t) { return value + native::Ints{}; });
}

#define LAMINA_OPERATOR(Result, Operand, Scalar, symbol)                                \
  LAMINA_INLINE Result operator symbol(Operand a, Operand b) {                          \
    return from_parts([&](size_t part) { return a.parts[part] symbol b.parts[part]; }); \
  }                                                                                     \
  LAMINA_INLINE Result operator symbol(Operand a, Scalar b) {                           \
    return from_parts([&](size_t part) { return a.parts[part] symbol b; });             \
  }
LAMINA_OPERATOR(Floats, Floats, float, +)
LAMINA_OPERATOR(Floats, Floats, float, -)
LAMINA_OPERATOR(Floats, Floats, float, *)
LAMINA_OPERATOR(Floats, Floats, float, /)
LAMINA_OPERATOR(Ints, Floats, float, <)
LAMINA_OPERATOR(Ints, Floats, float, >)
LAMINA_OPERATOR(Ints, Ints, int32_t, +)
LAMINA_OPERATOR(Ints, Ints, int32_t, -)
LAMINA_OPERATOR(Ints, Ints, int32_t, *)
LAMINA_OPERATOR(Ints, Ints, int32_t, &)
LAMINA_OPERATOR(Ints, Ints, int32_t, |)
LAMINA_OPERATOR(Ints, Ints, int32_t, <<)
LAMINA_OPERATOR(Ints, Ints, int32_t, >>)  // keeps the sign
LAMINA_OPERATOR(Ints, Ints, int32_t, <)
LAMINA_OPERATOR(Ints, Ints, int32_t, >)
#undef LAMINA_OPERATOR

template <typename Register>
LAMINA_INLINE Vector<Register> select(Ints mask, Vector<Register> chosen, Vector<Register> otherwise) {
  return each([](auto m, auto a, auto b) { return m ? a : b; }, mask, chosen, otherwise);
}
template <typename Register>
LAMINA_INLINE Vector<Register> larger(Vector<Register> left, Vector<Register> right) {
  return each([](auto a, auto b) { return a > b ? a : b; }, left, right);
}

// Passed as a pointer, a primitive can stay a call, even when it is always_inline.
LAMINA_INLINE Floats fused(Floats a, Floats b, Floats c) {
  return each([](auto... parts) { return native::fused(parts...); }, a, b, c);
}
LAMINA_INLINE Ints dot_words(Ints sums, Ints a, Ints b) {
  return each([](auto... parts) { return native::dot_words(parts...); }, sums, a, b);
}
LAMINA_INLINE Ints dot_words(Ints sums, Ints a, const void* two) {
  return each([&](auto... parts) { return native::dot_words(parts..., two); }, sums, a);
}
LAMINA_INLINE Ints dot_bytes(Ints sums, Ints weights, const void* four) {
  return each([&](auto... parts) { return native::dot_bytes(parts..., four); }, sums, weights);
}
LAMINA_INLINE Ints look_up_bytes(const uint8_t* table, Ints indices) {
  return each([&](auto part) { return native::look_up_bytes(table, part); }, indices);
}
template <size_t kBits>
LAMINA_INLINE Ints gather(const uint32_t* table, const uint8_t* indices) {
  return from_parts([&](size_t part) { return native::gather<kBits>(table, indices, part * native::kRegisterLanes); });
}
LAMINA_INLINE Ints pinned(Ints value) {
  return each([](auto... parts) { return native::pinned(parts...); }, value);
}

LAMINA_INLINE Floats to_floats(Ints value) {
  return each([](auto part) { return __builtin_convertvector(part, native::Floats); }, value);
}
LAMINA_INLINE Ints bits_of(Floats value) {
  return each([](auto part) { return native::Ints(part); }, value);
}
LAMINA_INLINE Floats from_bits(Ints bits) {
  return each([](auto part) { return native::Floats(part); }, bits);
}

LAMINA_INLINE Floats load(const float* from) {
  return from_parts([&](size_t part) { return read<native::Floats>(from + part * native::kRegisterLanes); });
}
LAMINA_INLINE Ints load(const uint32_t* from) {
  return from_parts([&](size_t part) { return read<native::Ints>(from + part * native::kRegisterLanes); });
}
LAMINA_INLINE Floats load_halves(const uint16_t* from) {
  return from_parts([&](size_t part) { return native::widen_halves(from + part * native::kRegisterLanes); });
}
LAMINA_INLINE Ints load_words(const uint16_t* from) {
  return from_parts([&](size_t part) { return native::widen_words(from + part * native::kRegisterLanes); });
}
LAMINA_INLINE Ints load_bytes(const int8_t* from) {
  return from_parts([&](size_t part) { return native::widen_bytes(from + part * native::kRegisterLanes); });
}

LAMINA_INLINE void store(float* to, Floats value) {
  LAMINA_UNROLL
  for (size_t part = 0; part < kParts; ++part) {
    const native::Floats piece = value.parts[part];
    std::memcpy(to + part * native::kRegisterLanes, &piece, sizeof piece);
  }
}

// Keeps the low bits of each lane.
template <typename Narrow>
LAMINA_INLINE void store_narrow(Narrow* to, Ints value) {
  int32_t lanes[kLanes];
  std::memcpy(lanes, &value, sizeof lanes);
  for (size_t lane = 0; lane < kLanes; ++lane) to[lane] = static_cast<Narrow>(lanes[lane]);
}

// For the end of a row: only `count` lanes are touched, and the others read as zero.
LAMINA_INLINE Floats load(const float* from, size_t count) {
  if (count >= kLanes) return load(from);
  float lanes[kLanes] = {};
  std::memcpy(lanes, from, count * sizeof(float));
  return load(lanes);
}
LAMINA_INLINE void store(float* to, Floats value, size_t count) {
  if (count >= kLanes) return store(to, value);
  float lanes[kLanes];
  store(lanes, value);
  std::memcpy(to, lanes, count * sizeof(float));
}

LAMINA_INLINE Ints lane_numbers() {
  static constexpr uint32_t kNumbers[kLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kNumbers);
}

// Combines lane i with lane i + 8 and then i + 4, whatever the registers' width, and returns the four that remain.
template <typename Register, typename Combine>
LAMINA_INLINE auto fold_to_four(Vector<Register> value, Combine combine) {
  const auto quarter = [&]<size_t kFirst>() {
    const Register part = value.parts[kFirst / native::kRegisterLanes];
    constexpr size_t kLane = kFirst % native::kRegisterLanes;
    return __builtin_shufflevector(part, part, kLane, kLane + 1, kLane + 2, kLane + 3);
  };
  return combine(combine(quarter.template operator()<0>(), quarter.template operator()<8>()),
                 combine(quarter.template operator()<4>(), quarter.template operator()<12>()));
}

template <typename Register, typename Combine>
LAMINA_INLINE auto fold(Vector<Register> value, Combine combine) {
  const auto four = fold_to_four(value, combine);
  const auto two = combine(four, __builtin_shufflevector(four, four, 2, 3, 0, 1));
  return combine(two, __builtin_shufflevector(two, two, 1, 0, 3, 2))[0];
}

inline constexpr auto kPlus = [](auto a, auto b) { return a + b; };
inline constexpr auto kLarger = [](auto a, auto b) { return a > b ? a : b; };

}  // namespace lamina::cpu::LAMINA_ISA
